#include "analyzers/report/summary.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/report/blind_spot.h"
#include "analyzers/run/silent_death.h"

static int fact(const struct sw_reporter *reporter, const char *group, const char *key)
{
    uint64_t number = sw_facts_count(&reporter->facts, group, key);
    return number <= INT32_MAX ? (int)number : 0;
}

bool sw_run_root_end(const struct sw_reporter *reporter, struct sw_process_end *end)
{
    if (!fact(reporter, "root", "pid"))
        return false;
    int signal = fact(reporter, "root", "signal");
    *end = (struct sw_process_end){.how = signal ? SW_ENDING_SIGNAL : SW_ENDING_EXIT,
                                   .status = signal ?: fact(reporter, "root", "status")};
    return true;
}

struct sw_process_end sw_run_end_of(const struct sw_reporter *reporter, const struct sw_run_process *process)
{
    struct sw_process_end end = {.how = process->ending, .status = process->end_status};
    if (end.how != SW_ENDING_EXEC && sw_launcher_saw_end(&reporter->facts, &process->head))
        sw_run_root_end(reporter, &end);
    json_t *sent = sw_run_fatal_signals(process);
    /* SIGKILL leaves no record, but an action that sent it knows. */
    if (end.how == SW_ENDING_UNKNOWN && json_object_get(sent, "SIGKILL"))
        end = (struct sw_process_end){.how = SW_ENDING_SIGNAL, .status = SIGKILL};
    if (end.how == SW_ENDING_SIGNAL)
        snprintf(end.sent_for.text, sizeof end.sent_for.text, "%s",
                 json_string_value(json_object_get(sent, sw_format_signal(end.status).text)) ?: "");
    if (end.how == SW_ENDING_EXIT)
        end.status &= 0xff;
    json_decref(sent);
    return end;
}

double sw_run_seconds_of(const struct sw_run_process *process)
{
    double seconds = (double)process->duration_ns / 1e9;
    return seconds < 1000 ? round(seconds * 1000) / 1000 : round(seconds);
}

static int oldest_first(const void *left, const void *right)
{
    const struct sw_run_process *a = *(struct sw_run_process *const *)left;
    const struct sw_run_process *b = *(struct sw_run_process *const *)right;
    int order = SW_COMPARE(a->head.realtime_ns, b->head.realtime_ns);
    return order ? order : strcmp(a->file, b->file);
}

static void add_processes(struct sw_run_summary *summary)
{
    SW_EACH(process, &summary->reporter->processes)
        if ((*process)->readable)
            *SW_PUSH(&summary->processes) = *process;
    SW_SORT(&summary->processes, oldest_first);
    uint64_t *totals = summary->totals;
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++) {
        totals[counter] = sw_facts_count(&summary->reporter->facts, "removed", sw_counters[counter].name);
        SW_EACH(process, &summary->processes) {
            uint64_t value = (*process)->totals[counter];
            if (sw_counters[counter].type == SW_TOTAL)
                totals[counter] += value;
            else if (value > totals[counter])
                totals[counter] = value;
        }
    }
}

static void add_notes(struct sw_run_summary *summary)
{
    const json_t *stored = json_object_get(summary->reporter->facts.json, "notes");
    for (size_t i = 0; i < json_array_size(stored); i++) {
        const char *text = json_string_value(json_array_get(stored, i));
        if (text)
            *SW_PUSH(&summary->notes) =
                (struct sw_run_note){.by_launcher = true, .text = sw_text_safe(text, SW_TEXT_PLAIN)};
    }
    sw_run_add_rule_notes(summary->reporter, &summary->notes);
    SW_EACH(process, &summary->processes)
        SW_EACH(note, &(*process)->notes)
            *SW_PUSH(&summary->notes) = (struct sw_run_note){
                .kind = note->kind, .pid = (*process)->head.pid, .text = sw_copy_text(note->text)};
}

static void add_dropped(struct sw_run_summary *summary)
{
    const struct sw_reporter *reporter = summary->reporter;
    const uint64_t *totals = summary->totals;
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
    uint64_t lost_records = sw_facts_count(&reporter->facts, "tally", "lost_records");
    if (lost_records < totals[SW_COUNTER_LOST_RECORDS])
        lost_records = totals[SW_COUNTER_LOST_RECORDS];
    uint64_t lost_calls =
        totals[SW_COUNTER_LOST_CALLS] + sw_facts_count(&reporter->facts, "tally", "lost_calls");
    const struct sw_named_count counts[] = {
        {"samples", (double)totals[SW_COUNTER_LOST_SAMPLES], "sample", "for lack of buffer space"},
        {"stacks", (double)totals[SW_COUNTER_LOST_STACKS], "stack", "of blocks or locks, for lack of room"},
        {"calls", (double)lost_calls, "call", "counted in profiles but not listed singly"},
        {"records", (double)lost_records, "record", "that could not be written"},
        {"trimmed_records", (double)totals[SW_COUNTER_TRIMMED_RECORDS], "old record",
         "to stay within max_disk"},
        {"lock_orders", (double)totals[SW_COUNTER_LOST_LOCK_ORDERS], "lock order", "left unchecked"},
        {"unsaved_problems", fact(reporter, "tally", "unsaved"), "problem",
         "whose evidence could not be saved"},
        {"unfinished_processes", fact(reporter, "tally", "unfinished"), "process",
         "whose last records came too late"},
        {"meter_updates", refused_updates, "update", "of the program's meters"},
        {"meters_of_brief_processes", fact(reporter, "tally", "meters_lost"), "process",
         "too brief to record, whose meters are lost"},
        {"unknown_records", unknown, "record", "of a kind that this version does not know"},
        {"damaged_bytes", damaged, "byte", "of damaged recordings"},
        {"unreadable_recordings", unreadable, "recording", "that could not be read"},
        {"unrecorded_processes", fact(reporter, "tally", "unrecordable"), "process",
         "that could not create a recording"},
        {"sandboxed_processes", fact(reporter, "tally", "sandboxed"), "process", "under a seccomp filter"},
        {"cramped_processes", fact(reporter, "tally", "cramped"), "process", "short of address space"},
        {"threadless_processes", fact(reporter, "tally", "threadless"), "process", "with no thread to spare"},
        {"foreign_processes", fact(reporter, "tally", "foreign"), "process", "that could not load the agent"},
        {"traced_processes", fact(reporter, "tally", "traced"), "process", "under a debugger or tracer"},
        {"emulated_processes", fact(reporter, "tally", "emulated"), "process", "under an emulator"},
        {"old_glibc_processes", fact(reporter, "tally", "old_glibc"), "process", "with too old a glibc"},
        {"switched_off_processes", switched_off, "process", "in which the agent switched off"},
        {"removed_recordings", fact(reporter, "removed", "recordings"), "recording",
         "to stay within max_disk"},
        {"removed_incidents", fact(reporter, "removed", "incidents"), "incident", "to stay within max_disk"},
    };
    for (size_t i = 0; i < SW_COUNT_OF(counts); i++)
        *SW_PUSH(&summary->dropped) = counts[i];
    int error = fact(reporter, "tally", "last_error");
    summary->last_error = error ? strerror(error) : NULL;
}

static int by_number(const void *left, const void *right)
{
    return SW_COMPARE((*(const struct sw_run_incident *const *)left)->shown.number,
                      (*(const struct sw_run_incident *const *)right)->shown.number);
}

static const char *why_incomplete(const struct sw_run_summary *summary)
{
    const struct sw_reporter *reporter = summary->reporter;
    const char *blind = sw_run_blind_spot(reporter);
    /* Recordings from `attach`, or copied from a run, have no root and yet lack nothing. */
    if (blind && (blind != sw_run_root_unwatched || !summary->main || fact(reporter, "root", "pid")))
        return blind;
    return sw_run_unwatched_processes(reporter) ? "some of its processes ran unwatched" : NULL;
}

struct sw_run_summary sw_run_summarize(const struct sw_reporter *reporter)
{
    struct sw_run_summary summary = {.reporter = reporter,
                                     .main = sw_run_main_process(reporter),
                                     .brief_processes = fact(reporter, "tally", "brief")};
    add_processes(&summary);
    add_notes(&summary);
    add_dropped(&summary);
    summary.incomplete = why_incomplete(&summary);
    SW_EACH(incident, &reporter->incidents)
        if (incident->json)
            *SW_PUSH(&summary.incidents) = incident;
    SW_SORT(&summary.incidents, by_number);
    for (unsigned kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        if (reporter->suppressed[kind])
            *SW_PUSH(&summary.suppressed) =
                (struct sw_named_count){sw_incidents[kind].name, reporter->suppressed[kind], NULL, NULL};
    return summary;
}

void sw_run_summary_free(struct sw_run_summary *summary)
{
    free(summary->processes.items);
    free(summary->incidents.items);
    free(summary->dropped.items);
    free(summary->suppressed.items);
    sw_run_notes_free(&summary->notes);
}
