#include "analyzers/diagnose/diagnosis.h"

#include <stdlib.h>

#include "analyzers/diagnose/suppression.h"

#define MAX_CULPRITS 20

#define SW_KIND_FUNCTION(id, name, ...) sw_diagnose_##name,
static void (*const kinds[SW_INCIDENT_COUNT])(struct sw_diagnosis *) = {SW_INCIDENTS(SW_KIND_FUNCTION)};

enum sw_incident_status sw_incident_status(const struct sw_incident *incident)
{
    if (incident->phase == SW_PHASE_LEVELLED_OFF)
        return SW_STATUS_LEVELLED_OFF;
    return incident->phase == SW_PHASE_ENDED ? SW_STATUS_ENDED : SW_STATUS_ONGOING;
}

const char *sw_status_name(enum sw_incident_status status)
{
    static const char *const names[] = {"ongoing", "ended", "levelled-off"};
    return names[status];
}

json_t *sw_add_culprit(struct sw_diagnosis *diagnosis, const struct sw_trace *trace, double value)
{
    const struct sw_profile *profile = &diagnosis->profile;
    json_t *culprit = sw_json_append_object(sw_json_array_at(diagnosis->details, "culprits"));
    sw_json_set_number(culprit, "value", value);
    sw_json_set_text(culprit, "unit", profile->counted ? profile->counted : sw_unit_name(profile->unit));
    sw_json_set_number(culprit, "share", value / profile->total);
    json_object_set_new(culprit, "stack", sw_trace_json(trace));
    return culprit;
}

static void add_top_stacks_as_culprits(struct sw_diagnosis *diagnosis)
{
    sw_json_array_at(diagnosis->details, "culprits");
    sw_weighted_list top = sw_profile_top_stacks(&diagnosis->profile, false);
    for (size_t i = 0; i < top.count && i < MAX_CULPRITS; i++)
        sw_add_culprit(diagnosis, top.items[i].trace, top.items[i].value);
    free(top.items);
}

static struct sw_words clock_time(const struct sw_diagnosis *diagnosis, uint64_t time_ns)
{
    return sw_format_time(sw_recording_realtime(diagnosis->recording, time_ns));
}

static const struct sw_counter_info *tripping_counter(const struct sw_incident_head *head)
{
    return head->counter < SW_COUNTER_COUNT ? &sw_counters[head->counter] : NULL;
}

static json_t *trigger_json(const struct sw_incident_head *head)
{
    const struct sw_counter_info *counter = tripping_counter(head);
    json_t *trigger = json_object();
    sw_json_set_text(trigger, "counter", counter ? counter->name : NULL);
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

static json_t *report_json(const struct sw_diagnosis *diagnosis)
{
    const struct sw_incident *incident = diagnosis->incident;
    const struct sw_process *process = &diagnosis->recording->process;
    json_t *json = json_object();
    sw_json_set_number(json, "format", SW_REPORT_FORMAT);
    sw_json_set_text(json, "kind", sw_incidents[incident->head.kind].name);
    sw_json_set_text(json, "status", sw_status_name(sw_incident_status(incident)));
    sw_json_set_number(json, "pid", process->head.pid);
    sw_json_set_text(json, "program", process->program);
    sw_json_set_text(json, "time", clock_time(diagnosis, incident->head.tripped_ns).text);
    sw_json_set_text(json, "began", clock_time(diagnosis, incident->head.began_ns).text);
    sw_json_set_number(json, "captures", incident->captures);
    json_object_set_new(json, "cut_short", json_boolean(incident->head.flags & SW_INCIDENT_CUT_SHORT));
    sw_json_set_text(json, "summary", diagnosis->summary);
    json_object_set_new(json, "trigger", trigger_json(&incident->head));
    json_object_set_new(json, "blame", blame_json(&diagnosis->blame));
    json_array_extend(sw_json_array_at(json, "caused_by"), json_object_get(diagnosis->ties, "caused_by"));
    json_array_extend(sw_json_array_at(json, "causes"), json_object_get(diagnosis->ties, "causes"));
    json_object_update(json, diagnosis->details);
    json_array_extend(sw_json_array_at(json, "unresolved"), diagnosis->tracer.unresolved);
    sw_json_array_at(json, "actions");
    return json;
}

static void write_history(FILE *out, const struct sw_diagnosis *diagnosis)
{
    const struct sw_incident *incident = diagnosis->incident;
    const struct sw_incident_head *head = &incident->head;
    const struct sw_counter_info *counter = tripping_counter(head);
    fprintf(out, "\nBegan %s; captured %s", clock_time(diagnosis, head->began_ns).text,
            clock_time(diagnosis, head->tripped_ns).text);
    if (incident->captures > 1)
        fprintf(out, " (capture %u)", incident->captures);
    enum sw_incident_status status = sw_incident_status(incident);
    if (status == SW_STATUS_ONGOING)
        fputs("; ongoing.\n", out);
    else
        fprintf(out, "; %s by %s.\n", status == SW_STATUS_ENDED ? "ended" : "levelled off",
                clock_time(diagnosis, incident->changed_ns).text);
    if (counter) {
        struct sw_words (*format)(double, enum sw_unit) =
            counter->type == SW_TOTAL ? sw_format_rate : sw_format_value;
        sw_text_line(out, "Trigger: %s was %s; the rule's threshold is %s.", counter->name,
                     format(head->value, counter->unit).text, format(head->threshold, counter->unit).text);
    }
    if (head->flags & SW_INCIDENT_CUT_SHORT)
        sw_text_line(out, "The program ended during the capture.");
    for (size_t i = 0; i < json_array_size(diagnosis->tracer.unresolved); i++)
        sw_text_line(out, "Unnamed frames: %s.",
                     json_string_value(json_array_get(diagnosis->tracer.unresolved, i)));
}

static void write_ties(FILE *out, const json_t *names, const char *label)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        sw_text_line(out, "  %-11s incident %s, on the same thread at the same time", label,
                     json_string_value(json_array_get(names, i)));
}

static void write_common_files(const struct sw_diagnosis *diagnosis, const char *body, const json_t *json)
{
    const struct sw_process *process = &diagnosis->recording->process;
    char *subject = sw_format("%s in %s (pid %u)", diagnosis->title, process->program, process->head.pid);
    sw_profile_write_folded(sw_bundle_add(diagnosis->files, "stacks.folded"), &diagnosis->profile);
    sw_profile_write_flame(sw_bundle_add(diagnosis->files, "flame.svg"), &diagnosis->profile, subject,
                           diagnosis->summary);

    FILE *text = sw_bundle_add(diagnosis->files, "report.txt");
    sw_text_line(text, "%s: %s", subject, diagnosis->headline ? diagnosis->headline : diagnosis->summary);
    write_ties(text, json_object_get(json, "caused_by"), "caused by");
    write_ties(text, json_object_get(json, "causes"), "causes");
    /* The ties take the place of the blank line with which a body begins. */
    bool tied = json_array_size(json_object_get(json, "caused_by")) ||
                json_array_size(json_object_get(json, "causes"));
    fputs(body + (tied && *body == '\n'), text);
    write_history(text, diagnosis);
    /* Last, so that whoever sees it change finds the other files current. */
    sw_json_write(sw_bundle_add(diagnosis->files, "report.json"), json);
    free(subject);
}

/* Returns the body, to free. */
static char *run_kind(struct sw_diagnosis *diagnosis)
{
    char *body = NULL;
    size_t body_size = 0;
    diagnosis->body = sw_text_stream(&body, &body_size);
    diagnosis->details = json_object();
    kinds[diagnosis->incident->head.kind](diagnosis);
    const struct sw_profile *profile = &diagnosis->profile;
    if (profile->suppressed > 0) {
        double share = profile->suppressed / (profile->suppressed + profile->total);
        fprintf(diagnosis->body, "\nSuppressed stacks had %s of the problem. Shares are of the rest.\n",
                sw_format_percent(share).text);
        sw_json_set_number(diagnosis->details, "suppressed_share", share);
    }
    fclose(diagnosis->body);
    return body;
}

static void free_diagnosis(struct sw_diagnosis *diagnosis)
{
    free(diagnosis->summary);
    free(diagnosis->headline);
    json_decref(diagnosis->details);
}

double sw_share_unsuppressed(struct sw_symbols *symbols, const struct sw_recording *recording,
                             const struct sw_incident *incident, const char *patterns)
{
    struct sw_bundle files = {0};
    struct sw_diagnosis whole = {
        .recording = recording, .incident = incident, .tracer.symbols = symbols, .files = &files};
    free(run_kind(&whole));
    double left = 0;
    double all = 0;
    SW_EACH(stack, &whole.profile.stacks) {
        all += stack->value;
        left += sw_patterns_match(patterns, stack->trace) ? 0 : stack->value;
    }
    free_diagnosis(&whole);
    sw_profile_free(&whole.profile);
    sw_tracer_free(&whole.tracer);
    sw_bundle_free(&files);
    return all > 0 ? left / all : 1;
}

struct sw_report sw_diagnose_without(struct sw_symbols *symbols, const struct sw_recording *recording,
                                     const struct sw_incident *incident, const char *patterns,
                                     const json_t *ties)
{
    struct sw_report report = {0};
    struct sw_diagnosis diagnosis = {.recording = recording,
                                     .incident = incident,
                                     .tracer = {.symbols = symbols, .suppress = patterns},
                                     .files = &report.files,
                                     .ties = ties};
    char *body = run_kind(&diagnosis);
    if (!json_object_get(diagnosis.details, "culprits"))
        add_top_stacks_as_culprits(&diagnosis);
    report.json = report_json(&diagnosis);
    write_common_files(&diagnosis, body, report.json);
    free(body);
    free_diagnosis(&diagnosis);
    report.tracer = diagnosis.tracer;
    report.profile = diagnosis.profile;
    report.blame = diagnosis.blame;
    return report;
}

struct sw_report sw_diagnose(struct sw_symbols *symbols, const struct sw_recording *recording,
                             const struct sw_incident *incident)
{
    return sw_diagnose_without(symbols, recording, incident, NULL, NULL);
}

void sw_report_free(struct sw_report *report)
{
    sw_bundle_free(&report->files);
    json_decref(report->json);
    sw_profile_free(&report->profile);
    sw_tracer_free(&report->tracer);
}
