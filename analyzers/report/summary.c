/* summary.json. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/profile/meters.h"
#include "analyzers/profile/pauses.h"
#include "analyzers/report/state.h"

#define MAX_NOTES_OF_A_PROCESS 100

static json_t *command_json(const struct sw_process *process)
{
    json_t *command = json_object();
    sw_json_set_text(command, "program", process->program);
    sw_json_set_text(command, "executable", process->executable);
    json_t *arguments = sw_json_array_at(command, "arguments");
    SW_EACH(argument, &process->arguments)
        json_array_append_new(arguments, sw_json_text(*argument));
    return command;
}

static bool take_notes(struct sw_run_process *process)
{
    static const char *const kinds[] = {[SW_NOTE_INFO] = "info",
                                        [SW_NOTE_BAD_SETTING] = "bad-setting",
                                        [SW_NOTE_FEATURE_OFF] = "feature-off",
                                        [SW_NOTE_AGENT_OFF] = "agent-off"};
    const struct sw_recording *recording = process->recording;
    size_t known = json_array_size(process->notes);
    for (size_t i = known; i < recording->notes.count && i < MAX_NOTES_OF_A_PROCESS; i++) {
        const struct sw_note *note = &recording->notes.items[i];
        if (!process->notes)
            process->notes = json_array();
        json_t *entry = sw_json_append_object(process->notes);
        sw_json_set_text(entry, "kind", kinds[note->kind < SW_COUNT_OF(kinds) ? note->kind : SW_NOTE_INFO]);
        sw_json_set_text(entry, "text", note->text);
    }
    return json_array_size(process->notes) > known;
}

static void take_totals(struct sw_run_process *process)
{
    const struct sw_recording *recording = process->recording;
    uint64_t started_ns = recording->process.started_ns;
    size_t first = recording->ticks.count;
    while (first > 0 && recording->ticks.items[first - 1].time_ns >= process->last_tick_ns)
        first--;
    for (size_t i = first; i < recording->ticks.count; i++)
        for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
            if (recording->ticks.items[i].values[counter] > process->totals[counter])
                process->totals[counter] = recording->ticks.items[i].values[counter];
    if (recording->ticks.count)
        process->last_tick_ns = recording->ticks.items[recording->ticks.count - 1].time_ns;
    process->duration_ns = recording->last_ns > started_ns ? recording->last_ns - started_ns : 0;
}

static void warn_of_damage(struct sw_reporter *reporter, const struct sw_run_process *process)
{
    const struct sw_read_status *status = &process->status;
    char *path = sw_format("%s/%s/%s", reporter->path, SW_RECORDINGS_FOLDER, process->file);
    if (status->refusal[0])
        sw_run_warn(reporter, sw_format("%s: %s", path, status->refusal));
    if (status->damaged_bytes)
        sw_run_warn(reporter, sw_format("%s is damaged; every whole record was used", path));
    if (status->cut_bytes)
        sw_run_warn(reporter, sw_format("%s is cut short; every whole record was used", path));
    if (status->unknown_records)
        sw_run_warn(reporter,
                    sw_format("%s has records that need a newer selfwatch; they were skipped", path));
    free(path);
}

void sw_run_take_stock(struct sw_reporter *reporter, struct sw_run_process *process)
{
    const struct sw_recording *recording = process->recording;
    bool readable = recording->process.head.pid != 0 || (recording->finished && recording->status.records);
    if (take_notes(process) || readable != process->readable || recording->ending != process->ending)
        reporter->summary_is_stale = true;
    reporter->summary_is_stale |= sw_run_take_rules(reporter, recording);
    if (readable && !process->readable) {
        process->readable = true;
        process->head = recording->process.head;
        process->command = command_json(&recording->process);
        sw_run_meet_process(reporter, process);
    }
    process->ending = recording->ending;
    process->end_status = recording->end_status;
    process->status = recording->status;
    process->has_snapshot = recording->heap.head != NULL;
    take_totals(process);
    json_decref(process->pauses);
    process->pauses = sw_pauses_json(recording);
    json_decref(process->exact_heap);
    process->exact_heap = sw_exact_heap_json(recording);
    json_decref(process->io);
    process->io = sw_io_targets_json(recording);
    json_decref(process->meters);
    process->meters = sw_meters_json(recording);
    process->refused_updates = recording->meters.refused;
    warn_of_damage(reporter, process);
}

static json_t *end_json(enum sw_ending ending, int status)
{
    static const char *const names[] = {[SW_ENDING_RUNNING] = "running",     [SW_ENDING_EXIT] = "exit",
                                        [SW_ENDING_EXEC] = "exec",           [SW_ENDING_SIGNAL] = "signal",
                                        [SW_ENDING_AGENT_OFF] = "agent-off", [SW_ENDING_UNKNOWN] = "unknown",
                                        [SW_ENDING_DETACHED] = "detached"};
    json_t *end = json_pack("{ss}", "how", names[ending]);
    if (ending == SW_ENDING_EXIT)
        sw_json_set_number(end, "status", status & 0xff);
    if (ending == SW_ENDING_SIGNAL) {
        sw_json_set_number(end, "signal", status);
        sw_json_set_text(end, "name", sw_format_signal(status).text);
    }
    return end;
}

uint64_t sw_run_launch_count(const struct sw_reporter *reporter, const char *group, const char *key)
{
    json_int_t number = json_integer_value(json_object_get(json_object_get(reporter->launch, group), key));
    return number > 0 ? (uint64_t)number : 0;
}

static int launch_number(const struct sw_reporter *reporter, const char *group, const char *key)
{
    uint64_t number = sw_run_launch_count(reporter, group, key);
    return number <= INT32_MAX ? (int)number : 0;
}

/* How the launcher saw the program end; NULL if it has not. */
static json_t *root_end_json(const struct sw_reporter *reporter)
{
    if (!launch_number(reporter, "root", "pid"))
        return NULL;
    int signal = launch_number(reporter, "root", "signal");
    return signal ? end_json(SW_ENDING_SIGNAL, signal)
                  : end_json(SW_ENDING_EXIT, launch_number(reporter, "root", "status"));
}

static json_t *totals_json(const uint64_t totals[SW_COUNTER_COUNT])
{
    json_t *object = json_object();
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++) {
        char *key = sw_format("%s%s", sw_counters[counter].type == SW_GAUGE ? "peak_" : "",
                              sw_counters[counter].name);
        sw_json_set_number(object, key, (double)totals[counter]);
        free(key);
    }
    return object;
}

static json_t *process_json(const struct sw_reporter *reporter, const struct sw_run_process *process)
{
    json_t *object = json_object();
    sw_json_set_number(object, "pid", process->head.pid);
    sw_json_set_number(object, "parent_pid", process->head.parent_pid);
    json_object_update(object, process->command);
    char *path = sw_format("%s/%s", SW_RECORDINGS_FOLDER, process->file);
    sw_json_set_text(object, "recording", path);
    free(path);
    sw_json_set_text(object, "started", sw_format_time(process->head.realtime_ns).text);
    sw_json_set_number(object, "seconds", (double)process->duration_ns / 1e9);
    bool seen_by_launcher = process->head.pid == (uint32_t)launch_number(reporter, "root", "pid") &&
                            process->ending != SW_ENDING_EXEC;
    json_t *sent = sw_run_fatal_signals(process);
    /* SIGKILL leaves no record, but an action that sent it knows. */
    bool killed_by_action = process->ending == SW_ENDING_UNKNOWN && json_object_get(sent, "SIGKILL");
    json_t *end = seen_by_launcher   ? root_end_json(reporter)
                  : killed_by_action ? end_json(SW_ENDING_SIGNAL, SIGKILL)
                                     : end_json(process->ending, process->end_status);
    json_object_set(end, "sent_for", json_object_get(sent, json_string_value(json_object_get(end, "name"))));
    json_decref(sent);
    json_object_set_new(object, "end", end);
    json_object_set_new(object, "totals", totals_json(process->totals));
    json_object_set(object, "io", process->io);
    if (process->meters)
        json_object_set(object, "meters", process->meters);
    if (process->pauses)
        json_object_set(object, "pauses", process->pauses);
    if (process->exact_heap)
        json_object_set(object, "exact_heap", process->exact_heap);
    return object;
}

static int oldest_first(const void *left, const void *right)
{
    const struct sw_run_process *a = *(struct sw_run_process *const *)left;
    const struct sw_run_process *b = *(struct sw_run_process *const *)right;
    int order = SW_COMPARE(a->head.realtime_ns, b->head.realtime_ns);
    return order ? order : strcmp(a->file, b->file);
}

static void add_notes(json_t *notes, const struct sw_run_process *process)
{
    for (size_t i = 0; i < json_array_size(process->notes); i++) {
        json_t *note = json_copy(json_array_get(process->notes, i));
        sw_json_set_number(note, "pid", process->head.pid);
        json_array_append_new(notes, note);
    }
}

static void add_launch_notes(json_t *notes, const struct sw_reporter *reporter)
{
    const json_t *stored = json_object_get(reporter->launch, "notes");
    for (size_t i = 0; i < json_array_size(stored); i++) {
        const char *text = json_string_value(json_array_get(stored, i));
        if (text)
            json_array_append_new(
                notes, json_pack("{ss so sn}", "kind", "launcher", "text", sw_json_text(text), "pid"));
    }
}

static json_t *dropped_json(const struct sw_reporter *reporter, const uint64_t totals[SW_COUNTER_COUNT])
{
    double damaged = 0;
    double unknown = 0;
    double unreadable = 0;
    double switched_off = 0;
    double refused_updates = 0;
    SW_EACH(process, &reporter->processes) {
        const struct sw_read_status *status = &(*process)->status;
        damaged += (double)status->damaged_bytes + (double)status->cut_bytes;
        unknown += (double)status->unknown_records;
        switched_off += (*process)->ending == SW_ENDING_AGENT_OFF;
        refused_updates += (double)(*process)->refused_updates;
        unreadable += (*process)->done && !(*process)->readable;
    }
    /* A process that cannot write cannot record that either, so the launcher's count may be the higher. */
    uint64_t lost_records = sw_run_launch_count(reporter, "tally", "lost_records");
    if (lost_records < totals[SW_COUNTER_LOST_RECORDS])
        lost_records = totals[SW_COUNTER_LOST_RECORDS];
    int error = launch_number(reporter, "tally", "last_error");

    json_t *dropped = json_object();
    sw_json_set_number(dropped, "samples", (double)totals[SW_COUNTER_LOST_SAMPLES]);
    sw_json_set_number(dropped, "stacks", (double)totals[SW_COUNTER_LOST_STACKS]);
    sw_json_set_number(
        dropped, "calls",
        (double)(totals[SW_COUNTER_LOST_CALLS] + sw_run_launch_count(reporter, "tally", "lost_calls")));
    sw_json_set_number(dropped, "records", (double)lost_records);
    sw_json_set_number(dropped, "trimmed_records", (double)totals[SW_COUNTER_TRIMMED_RECORDS]);
    sw_json_set_number(dropped, "meter_updates", refused_updates);
    sw_json_set_number(dropped, "meters_of_brief_processes", launch_number(reporter, "tally", "meters_lost"));
    sw_json_set_number(dropped, "unknown_records", unknown);
    sw_json_set_number(dropped, "damaged_bytes", damaged);
    sw_json_set_number(dropped, "unreadable_recordings", unreadable);
    sw_json_set_number(dropped, "unrecorded_processes", launch_number(reporter, "tally", "unrecordable"));
    sw_json_set_number(dropped, "sandboxed_processes", launch_number(reporter, "tally", "sandboxed"));
    sw_json_set_number(dropped, "cramped_processes", launch_number(reporter, "tally", "cramped"));
    sw_json_set_number(dropped, "threadless_processes", launch_number(reporter, "tally", "threadless"));
    sw_json_set_number(dropped, "foreign_processes", launch_number(reporter, "tally", "foreign"));
    sw_json_set_number(dropped, "switched_off_processes", switched_off);
    sw_json_set_number(dropped, "removed_recordings", launch_number(reporter, "removed", "recordings"));
    sw_json_set_number(dropped, "removed_incidents", launch_number(reporter, "removed", "incidents"));
    sw_json_set_text(dropped, "last_error", error ? strerror(error) : NULL);
    return dropped;
}

static void add_processes(json_t *summary, const struct sw_reporter *reporter,
                          uint64_t totals[SW_COUNTER_COUNT])
{
    SW_ARRAY(struct sw_run_process *) sorted = {0};
    SW_EACH(process, &reporter->processes)
        if ((*process)->readable)
            *SW_PUSH(&sorted) = *process;
    SW_SORT(&sorted, oldest_first);
    SW_EACH(process, &sorted) {
        json_array_append_new(json_object_get(summary, "processes"), process_json(reporter, *process));
        add_notes(json_object_get(summary, "notes"), *process);
        for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++) {
            uint64_t value = (*process)->totals[counter];
            if (sw_counters[counter].type == SW_TOTAL)
                totals[counter] += value;
            else if (value > totals[counter])
                totals[counter] = value;
        }
    }
    free(sorted.items);
}

static int by_number(const void *left, const void *right)
{
    return SW_COMPARE(((const struct sw_run_incident *)left)->shown.number,
                      ((const struct sw_run_incident *)right)->shown.number);
}

static void add_incidents(json_t *summary, const struct sw_reporter *reporter)
{
    SW_ARRAY(struct sw_run_incident) sorted = {0};
    SW_EACH(incident, &reporter->incidents)
        if (incident->json)
            *SW_PUSH(&sorted) = *incident;
    SW_SORT(&sorted, by_number);
    SW_EACH(incident, &sorted)
        json_array_append(json_object_get(summary, "incidents"), incident->json);
    free(sorted.items);
}

json_t *sw_run_summary(const struct sw_reporter *reporter)
{
    uint64_t totals[SW_COUNTER_COUNT];
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
        totals[counter] = sw_run_launch_count(reporter, "removed", sw_counters[counter].name);
    json_t *summary = json_pack("{si ss so? s[] s[] s[]}", "format", SW_REPORT_FORMAT, "version", SW_VERSION,
                                "end", root_end_json(reporter), "incidents", "processes", "notes");
    add_incidents(summary, reporter);
    json_object_set_new(summary, "suppressed", sw_run_suppressed_json(reporter));
    add_launch_notes(json_object_get(summary, "notes"), reporter);
    sw_run_add_rule_notes(reporter, json_object_get(summary, "notes"));
    add_processes(summary, reporter, totals);
    sw_json_set_number(summary, "brief_processes", launch_number(reporter, "tally", "brief"));
    json_object_set_new(summary, "totals", totals_json(totals));
    json_object_set_new(summary, "dropped", dropped_json(reporter, totals));
    json_object_set(summary, "unresolved", reporter->unresolved);
    json_object_set(summary, "warnings", reporter->warnings);
    return summary;
}
