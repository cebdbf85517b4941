/* What the reporter keeps of a process, so that its recording can be closed. */
#include <stdlib.h>

#include "analyzers/base/memory.h"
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
    const struct sw_recording *recording = process->recording;
    size_t known = process->notes.count;
    for (size_t i = known; i < recording->notes.count && i < MAX_NOTES_OF_A_PROCESS; i++) {
        const struct sw_note *note = &recording->notes.items[i];
        *SW_PUSH(&process->notes) =
            (struct sw_run_note){.kind = note->kind, .text = sw_text_safe(note->text, SW_TEXT_PLAIN)};
    }
    return process->notes.count > known;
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
    SW_AUTO_FREE char *path = sw_format("%s/%s/%s", reporter->path, SW_RECORDINGS_FOLDER, process->file);
    if (status->refusal[0])
        sw_run_warn(reporter, sw_format("%s: %s", path, status->refusal));
    if (status->damaged_bytes)
        sw_run_warn(reporter, sw_format("%s is damaged; every whole record was used", path));
    if (status->cut_bytes)
        sw_run_warn(reporter, sw_format("%s is cut short; every whole record was used", path));
    if (status->unknown_records)
        sw_run_warn(reporter,
                    sw_format("%s has records that need a newer selfwatch; they were skipped", path));
}

void sw_run_digest(struct sw_reporter *reporter, struct sw_run_process *process)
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
        process->program = json_string_value(json_object_get(process->command, "program"));
        sw_run_mark_past(reporter, process);
    }
    process->ending = recording->ending;
    process->end_status = recording->end_status;
    process->status = recording->status;
    process->has_snapshot = recording->heap.head != NULL;
    take_totals(process);
    json_decref(process->pauses);
    process->pauses = sw_pauses_json(recording);
    process->exact_heap = sw_exact_heap_of(recording);
    sw_run_take_io(process);
    json_decref(process->meters);
    process->meters = sw_meters_json(recording);
    process->refused_updates = recording->meters.refused;
    warn_of_damage(reporter, process);
}

void sw_run_notes_free(sw_run_notes *notes)
{
    SW_EACH(note, notes)
        free(note->text);
    free(notes->items);
}
