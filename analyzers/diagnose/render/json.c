#include "analyzers/diagnose/render/report.h"

static json_t *trigger_json(const struct sw_incident_head *head)
{
    json_t *trigger = json_object();
    sw_json_set_text(trigger, "counter",
                     head->counter < SW_COUNTER_COUNT ? sw_counters[head->counter].name : NULL);
    sw_json_set_number(trigger, "value", head->value);
    sw_json_set_number(trigger, "threshold", head->threshold);
    return trigger;
}

static json_t *blame_json(const struct sw_blame *blame)
{
    const struct sw_frame *frame = blame->function ? &blame->trace->frames[blame->depth] : NULL;
    json_t *object = sw_frame_json(frame);
    sw_json_set_number(object, "share", blame->share);
    if (frame && !frame->at->named) {
        const struct sw_frame *caller = sw_trace_named_caller(blame->trace, blame->depth);
        json_object_set_new(object, "named_caller", caller ? sw_frame_json(caller) : json_null());
    }
    return object;
}

static json_t *names_json(const sw_name_list *names)
{
    json_t *array = json_array();
    SW_EACH(name, names)
        json_array_append_new(array, sw_json_text(*name));
    return array;
}

static void add_advice(json_t *json, const struct sw_diagnosis *diagnosis)
{
    json_t *advice = json_array();
    SW_EACH(section, &diagnosis->sections)
        if (section->type == SW_SECTION_ADVICE)
            json_array_append_new(advice, sw_json_text(section->rows.items->text));
    if (json_array_size(advice))
        json_object_set(json, "advice", advice);
    json_decref(advice);
}

json_t *sw_diagnosis_json(const struct sw_diagnosis *diagnosis)
{
    const struct sw_incident *incident = diagnosis->incident;
    json_t *json = json_object();
    sw_json_set_number(json, "format", SW_REPORT_FORMAT);
    sw_json_set_text(json, "kind", sw_incidents[diagnosis->kind].name);
    sw_json_set_text(json, "status", sw_status_name(diagnosis->status));
    json_object_set_new(json, "process_ended", json_boolean(sw_process_ended(diagnosis->recording)));
    sw_json_set_text(json, "severity", sw_severity_name(incident->head.notice));
    const struct sw_notice_info *notice = sw_notice_info(incident->head.notice);
    json_object_set_new(json, "notice",
                        notice ? json_pack("{ss ss}", "name", notice->name, "reason", notice->reason)
                               : json_null());
    sw_json_set_number(json, "pid", diagnosis->process->head.pid);
    sw_json_set_text(json, "program", diagnosis->process->program);
    sw_json_set_text(json, "time", sw_diagnosis_time(diagnosis, incident->head.tripped_ns).text);
    sw_json_set_text(json, "began", sw_diagnosis_time(diagnosis, incident->head.began_ns).text);
    sw_json_set_number(json, "captures", incident->captures);
    json_object_set_new(json, "cut_short", json_boolean(incident->head.flags & SW_INCIDENT_CUT_SHORT));
    sw_json_set_text(json, "summary", diagnosis->summary);
    json_object_set_new(json, "trigger", trigger_json(&incident->head));
    json_object_set_new(json, "blame", blame_json(&diagnosis->blame));
    json_object_set_new(json, "caused_by", names_json(&diagnosis->caused_by));
    json_object_set_new(json, "causes", names_json(&diagnosis->causes));
    json_object_update(json, diagnosis->details);
    add_advice(json, diagnosis);
    json_array_extend(sw_json_array_at(json, "unresolved"), diagnosis->tracer.unresolved);
    json_t *actions = sw_json_array_at(json, "actions");
    SW_EACH(step, &diagnosis->steps)
        json_array_append(actions, step->record);
    return json;
}

void sw_diagnosis_add_members(json_t *object, const struct sw_diagnosis *diagnosis, const char *const *keys)
{
    json_t *all = sw_diagnosis_json(diagnosis);
    for (; *keys; keys++)
        json_object_set(object, *keys, json_object_get(all, *keys));
    json_decref(all);
}
