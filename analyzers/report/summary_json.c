/* summary.json. */
#include <stdlib.h>

#include "analyzers/base/memory.h"
#include "analyzers/report/summary.h"
#include "analyzers/run/notes.h"

static json_t *end_json(struct sw_process_end end)
{
    static const char *const names[] = {[SW_ENDING_RUNNING] = "running",     [SW_ENDING_EXIT] = "exit",
                                        [SW_ENDING_EXEC] = "exec",           [SW_ENDING_SIGNAL] = "signal",
                                        [SW_ENDING_AGENT_OFF] = "agent-off", [SW_ENDING_UNKNOWN] = "unknown",
                                        [SW_ENDING_DETACHED] = "detached"};
    json_t *object = json_pack("{ss}", "how", names[end.how]);
    if (end.how == SW_ENDING_EXIT)
        sw_json_set_number(object, "status", end.status & 0xff);
    if (end.how == SW_ENDING_SIGNAL) {
        sw_json_set_number(object, "signal", end.status);
        sw_json_set_text(object, "name", sw_format_signal(end.status).text);
    }
    if (*end.sent_for.text)
        sw_json_set_text(object, "sent_for", end.sent_for.text);
    return object;
}

static json_t *totals_json(const uint64_t totals[SW_COUNTER_COUNT])
{
    json_t *object = json_object();
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++) {
        SW_AUTO_FREE char *key = sw_format("%s%s", sw_counters[counter].type == SW_GAUGE ? "peak_" : "",
                                           sw_counters[counter].name);
        sw_json_set_number(object, key, (double)totals[counter]);
    }
    return object;
}

static json_t *exact_heap_json(const struct sw_exact_heap *heap)
{
    json_t *object = json_object();
    sw_json_set_number(object, "peak_bytes", heap->peak_bytes);
    if (heap->has_exit) {
        sw_json_set_number(object, "bytes_at_exit", heap->bytes_at_exit);
        sw_json_set_number(object, "blocks_at_exit", heap->blocks_at_exit);
    }
    return object;
}

static json_t *process_json(const struct sw_reporter *reporter, const struct sw_run_process *process)
{
    json_t *object = json_object();
    sw_json_set_number(object, "pid", process->head.pid);
    sw_json_set_number(object, "parent_pid", process->head.parent_pid);
    json_object_update(object, process->command);
    SW_AUTO_FREE char *path = sw_format("%s/%s", SW_RECORDINGS_FOLDER, process->file);
    sw_json_set_text(object, "recording", path);
    sw_json_set_text(object, "started", sw_format_time(process->head.realtime_ns).text);
    sw_json_set_number(object, "seconds", (double)process->duration_ns / 1e9);
    json_object_set_new(object, "end", end_json(sw_run_end_of(reporter, process)));
    json_object_set_new(object, "totals", totals_json(process->totals));
    json_object_set_new(object, "io", sw_run_io_json(process));
    if (process->meters)
        json_object_set(object, "meters", process->meters);
    if (process->pauses)
        json_object_set(object, "pauses", process->pauses);
    if (process->exact_heap.has_peak)
        json_object_set_new(object, "exact_heap", exact_heap_json(&process->exact_heap));
    return object;
}

static json_t *note_json(const struct sw_run_note *note)
{
    return json_pack("{ss ss so}", "kind",
                     note->by_launcher ? "launcher" : sw_note_names(note->kind).in_summary, "text",
                     note->text, "pid", note->pid ? json_integer(note->pid) : json_null());
}

static json_t *counts_json(const sw_named_counts *counts)
{
    json_t *object = json_object();
    SW_EACH(each, counts)
        sw_json_set_number(object, each->name, each->count);
    return object;
}

json_t *sw_run_summary_json(const struct sw_run_summary *summary)
{
    const struct sw_reporter *reporter = summary->reporter;
    struct sw_process_end end;
    json_t *json =
        json_pack("{si ss so? s[] s[] s[]}", "format", SW_REPORT_FORMAT, "version", SW_VERSION, "end",
                  sw_run_root_end(reporter, &end) ? end_json(end) : NULL, "incidents", "processes", "notes");
    SW_EACH(incident, &summary->incidents)
        json_array_append(json_object_get(json, "incidents"), (*incident)->json);
    SW_EACH(process, &summary->processes)
        json_array_append_new(json_object_get(json, "processes"), process_json(reporter, *process));
    SW_EACH(note, &summary->notes)
        json_array_append_new(json_object_get(json, "notes"), note_json(note));
    json_object_set_new(json, "suppressed", counts_json(&summary->suppressed));
    sw_json_set_number(json, "brief_processes", summary->brief_processes);
    json_object_set_new(json, "totals", totals_json(summary->totals));
    sw_json_set_text(json, "incomplete", summary->incomplete);
    json_object_set_new(json, "dropped", counts_json(&summary->dropped));
    sw_json_set_text(json_object_get(json, "dropped"), "last_error", summary->last_error);
    json_object_set(json, "unresolved", reporter->unresolved);
    json_object_set(json, "warnings", reporter->warnings);
    return json;
}
