#include "analyzers/read/recording.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/read/incidents.h"
#include "analyzers/read/regions.h"

/* Roughly what a record costs in the arrays and tables, beyond its rows. */
#define RECORD_OVERHEAD 128
#define MAX_ARGUMENTS 65536
#define MAX_TRIMS_AN_UPDATE 4

struct sw_recording_state {
    struct sw_reader *reader; /* NULL once finished */
    struct sw_map module_by_id, stack_by_id, thread_by_tid;
    struct sw_gatherer gatherer;
    uint64_t bytes; /* memory in use, besides the gatherer's */
    bool has_process, is_outline;
};

/* Copies the text at `*at` in the record's rows, and moves past it. */
static char *next_text(const struct sw_record *record, size_t *at)
{
    if (*at >= record->row_count)
        return sw_copy_text("");
    const char *text = (const char *)record->stored_rows + *at;
    size_t length = strnlen(text, record->row_count - *at);
    *at += length + 1;
    return sw_copy(text, length);
}

static void free_process(struct sw_process *process)
{
    free(process->program);
    free(process->executable);
    free(process->host);
    SW_EACH(argument, &process->arguments)
        free(*argument);
    free(process->arguments.items);
    *process = (struct sw_process){0};
}

static void take_process(struct sw_recording *recording, const struct sw_record *record)
{
    if (recording->state->has_process)
        return;
    recording->state->has_process = true;
    struct sw_process *process = &recording->process;
    free_process(process);
    process->head = *(const struct sw_process_head *)record->head;
    process->started_ns = record->time_ns;
    size_t at = 0;
    process->program = next_text(record, &at);
    process->executable = next_text(record, &at);
    process->host = next_text(record, &at);
    while (at < record->row_count && process->arguments.count < MAX_ARGUMENTS) {
        char **argument = SW_PUSH(&process->arguments);
        *argument = next_text(record, &at);
    }
}

/* Gives the id to the item about to be appended, unless an earlier one has it. */
static bool claim_id(struct sw_map *by_id, uint32_t id, size_t count)
{
    if (!id || sw_map_get(by_id, id))
        return false;
    *sw_map_at(by_id, id) = count + 1;
    return true;
}

static void take_module(struct sw_recording *recording, const struct sw_record *record)
{
    const struct sw_module_head *head = record->head;
    if (!claim_id(&recording->state->module_by_id, head->id, recording->modules.count))
        return;
    struct sw_module *module = SW_PUSH(&recording->modules);
    module->head = *head;
    if (head->build_id_size > sizeof head->build_id)
        module->head.build_id_size = sizeof head->build_id;
    module->path = next_text(record, &(size_t){0});
    const char *slash = strrchr(module->path, '/');
    module->name = slash ? slash + 1 : module->path;
    module->pid = recording->process.head.pid;
}

static void take_stack(struct sw_recording *recording, const struct sw_record *record)
{
    const struct sw_stack_head *head = record->head;
    if (!claim_id(&recording->state->stack_by_id, head->id, recording->stacks.count))
        return;
    struct sw_stack stack = {.id = head->id, .flags = head->flags, .depth = record->row_count};
    if (stack.depth > SW_STACK_MAX_FRAMES) {
        stack.depth = SW_STACK_MAX_FRAMES;
        stack.flags |= SW_STACK_CUT;
    }
    stack.frames = sw_alloc(stack.depth, sizeof *stack.frames);
    for (size_t i = 0; i < stack.depth; i++)
        sw_record_row(record, i, &stack.frames[i]);
    *SW_PUSH(&recording->stacks) = stack;
}

static void take_thread(struct sw_recording *recording, const struct sw_thread_row *row)
{
    uint64_t *index = sw_map_at(&recording->state->thread_by_tid, row->tid);
    bool begins = row->change == SW_THREAD_STARTED || row->change == SW_THREAD_FOUND;
    if (!*index || (begins && recording->threads.items[*index - 1].ended_ns)) {
        *SW_PUSH(&recording->threads) =
            (struct sw_recorded_thread){.tid = row->tid, .started_ns = row->time_ns};
        *index = recording->threads.count;
    }
    struct sw_recorded_thread *thread = &recording->threads.items[*index - 1];
    if (row->name[0])
        memcpy(thread->name, row->name, sizeof row->name);
    if (row->change == SW_THREAD_ENDED)
        thread->ended_ns = row->time_ns;
}

static void take_threads(struct sw_recording *recording, const struct sw_record *record)
{
    for (size_t i = 0; i < record->row_count; i++) {
        struct sw_thread_row row;
        sw_record_row(record, i, &row);
        take_thread(recording, &row);
    }
}

static void take_counters(struct sw_recording *recording, const struct sw_record *record)
{
    struct sw_tick *tick = SW_PUSH(&recording->ticks);
    tick->time_ns = record->time_ns;
    sw_record_counters(record, tick->values);
    recording->state->bytes += sizeof *tick;
}

static void take_samples(struct sw_recording *recording, const struct sw_record *record)
{
    uint32_t event = ((const struct sw_samples_head *)record->head)->event;
    bool known = event < SW_EVENT_COUNT || (event >= SW_FIRST_NAMED_EVENT && event < SW_EVENT_LIMIT);
    for (size_t i = 0; known && i < record->row_count; i++)
        sw_record_row(record, i, SW_PUSH(&recording->samples[event]));
}

/* An incident's rows repeat earlier ones. */
static void take_pauses(struct sw_recording *recording, const struct sw_record *record)
{
    recording->pause_totals = *(const struct sw_pauses_head *)record->head;
    for (size_t i = 0; !record->incident && i < record->row_count; i++)
        sw_record_row(record, i, SW_PUSH(&recording->pauses));
}

static void take_regions(struct sw_recording *recording, const struct sw_record *record)
{
    recording->has_regions = true;
    for (size_t i = 0; i < record->row_count; i++)
        sw_record_row(record, i, SW_PUSH(&recording->regions));
}

static void take_heap(struct sw_recording *recording, const struct sw_record *record)
{
    sw_evidence_replace(&recording->state->gatherer, &recording->heap, record);
}

static void take_peak(struct sw_recording *recording, const struct sw_record *record)
{
    sw_evidence_replace(&recording->state->gatherer, &recording->peak, record);
}

static void take_io_targets(struct sw_recording *recording, const struct sw_record *record)
{
    sw_evidence_replace(&recording->state->gatherer, &recording->io_targets, record);
}

static void take_note(struct sw_recording *recording, const struct sw_record *record)
{
    uint32_t kind = ((const struct sw_note_head *)record->head)->kind;
    if (!recording->state->is_outline)
        *SW_PUSH(&recording->notes) =
            (struct sw_note){kind, record->time_ns, next_text(record, &(size_t){0})};
    if (kind == SW_NOTE_AGENT_OFF && recording->ending == SW_ENDING_RUNNING)
        recording->ending = SW_ENDING_AGENT_OFF;
}

static void take_suppress(struct sw_recording *recording, const struct sw_record *record)
{
    uint32_t kind = ((const struct sw_suppress_head *)record->head)->kind;
    if (kind < SW_INCIDENT_COUNT && !recording->suppress[kind])
        recording->suppress[kind] = next_text(record, &(size_t){0});
}

static void take_rule(struct sw_recording *recording, const struct sw_record *record)
{
    struct sw_rule_head rule = *(const struct sw_rule_head *)record->head;
    rule.counter[sizeof rule.counter - 1] = '\0';
    if (sw_rule_name_is_valid(rule.name, strnlen(rule.name, sizeof rule.name)))
        *SW_PUSH(&recording->rules) = rule;
}

static void take_event_name(struct sw_recording *recording, const struct sw_record *record)
{
    uint32_t event = ((const struct sw_event_name_head *)record->head)->event;
    char *name = next_text(record, &(size_t){0});
    if (event >= SW_FIRST_NAMED_EVENT && event < SW_EVENT_LIMIT && !recording->event_names[event] &&
        sw_event_name_is_safe(name, strlen(name)))
        recording->event_names[event] = name;
    else
        free(name);
}

static void take_boot(struct sw_recording *recording, const struct sw_record *record)
{
    if (!recording->boot_id)
        recording->boot_id = next_text(record, &(size_t){0});
}

static void take_end(struct sw_recording *recording, const struct sw_record *record)
{
    static const enum sw_ending endings[] = {[SW_END_EXIT] = SW_ENDING_EXIT,
                                             [SW_END_EXEC] = SW_ENDING_EXEC,
                                             [SW_END_SIGNAL] = SW_ENDING_SIGNAL,
                                             [SW_END_DETACHED] = SW_ENDING_DETACHED};
    const struct sw_end_head *head = record->head;
    recording->ending = head->kind < SW_COUNT_OF(endings) ? endings[head->kind] : SW_ENDING_UNKNOWN;
    recording->end_status = head->status;
}

static void take_oom_kills(struct sw_recording *recording, const struct sw_record *record)
{
    sw_evidence_replace(&recording->state->gatherer, &recording->oom_kills, record);
}

static void take_kin(struct sw_recording *recording, const struct sw_record *record)
{
    recording->kin = *(const struct sw_kin_head *)record->head;
}

/* A kind with no entry here is kept only as an incident's evidence. */
static void (*const takers[SW_RECORD_COUNT])(struct sw_recording *, const struct sw_record *) = {
    [SW_RECORD_PROCESS] = take_process,
    [SW_RECORD_MODULE] = take_module,
    [SW_RECORD_STACK] = take_stack,
    [SW_RECORD_THREADS] = take_threads,
    [SW_RECORD_COUNTERS] = take_counters,
    [SW_RECORD_SAMPLES] = take_samples,
    [SW_RECORD_REGIONS] = take_regions,
    [SW_RECORD_HEAP] = take_heap,
    [SW_RECORD_NOTE] = take_note,
    [SW_RECORD_END] = take_end,
    [SW_RECORD_EVENT_NAME] = take_event_name,
    [SW_RECORD_BOOT] = take_boot,
    [SW_RECORD_PEAK] = take_peak,
    [SW_RECORD_IO_TARGETS] = take_io_targets,
    [SW_RECORD_OOM_KILLS] = take_oom_kills,
    [SW_RECORD_KIN] = take_kin,
    [SW_RECORD_SUPPRESS] = take_suppress,
    [SW_RECORD_RULE] = take_rule,
    [SW_RECORD_PAUSES] = take_pauses,
    [SW_RECORD_METER_NAMES] = sw_meters_take_names,
    [SW_RECORD_METERS] = sw_meters_take_reading,
};

static void follow_time(struct sw_recording *recording, const struct sw_record *record)
{
    if (recording->ending == SW_ENDING_EXEC) /* the exec failed */
        recording->ending = SW_ENDING_RUNNING;
    if (!recording->state->has_process && !recording->last_ns) /* in case the PROCESS record was damaged */
        recording->process.started_ns = record->time_ns;
    if (record->time_ns > recording->last_ns)
        recording->last_ns = record->time_ns;
}

void sw_outline_take(struct sw_recording *recording, const struct sw_record *record)
{
    static const bool outlined[SW_RECORD_COUNT] = {
        [SW_RECORD_PROCESS] = true, [SW_RECORD_MODULE] = true, [SW_RECORD_EVENT_NAME] = true,
        [SW_RECORD_BOOT] = true,    [SW_RECORD_NOTE] = true,   [SW_RECORD_END] = true};
    follow_time(recording, record);
    if (outlined[record->kind])
        takers[record->kind](recording, record);
}

/* Returns false, having taken nothing, if the record would pass the limit on memory. */
static bool take(struct sw_recording *recording, const struct sw_record *record)
{
    struct sw_recording_state *state = recording->state;
    if (recording->sieve.keeps && !recording->sieve.keeps(recording->sieve.context, record)) {
        follow_time(recording, record);
        return true;
    }
    bool is_left_in_file = sw_records[record->kind].life == SW_KEEP_IF_ROOM && !record->incident;
    uint64_t row_bytes = is_left_in_file ? 0 : record->row_count * sw_records[record->kind].row_size;
    if (state->bytes + state->gatherer.bytes + 2 * row_bytes > SW_RECORDING_MAX_BYTES)
        return false;
    state->bytes +=
        RECORD_OVERHEAD + (record->kind == SW_RECORD_HEAP || record->kind == SW_RECORD_PEAK ? 0 : row_bytes);
    follow_time(recording, record);
    if (takers[record->kind])
        takers[record->kind](recording, record);
    if (record->incident && record->kind != SW_RECORD_MODULE && record->kind != SW_RECORD_STACK)
        sw_gatherer_take(&state->gatherer, recording, record);
    return true;
}

static void start_empty(struct sw_recording *recording, struct sw_reader *reader)
{
    *recording = (struct sw_recording){
        .path = recording->path,
        .sieve = recording->sieve,
        .state = recording->state,
        .process = {.program = sw_copy_text(""), .executable = sw_copy_text(""), .host = sw_copy_text("")}};
    *recording->state = (struct sw_recording_state){.reader = reader};
}

static void free_contents(struct sw_recording *recording)
{
    struct sw_recording_state *state = recording->state;
    free_process(&recording->process);
    SW_EACH(module, &recording->modules)
        free(module->path);
    free(recording->modules.items);
    SW_EACH(stack, &recording->stacks)
        free(stack->frames);
    free(recording->stacks.items);
    SW_EACH(note, &recording->notes)
        free(note->text);
    free(recording->notes.items);
    free(recording->rules.items);
    for (size_t kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        free(recording->suppress[kind]);
    free(recording->threads.items);
    free(recording->ticks.items);
    free(recording->regions.items);
    free(recording->pauses.items);
    for (size_t event = 0; event < SW_EVENT_LIMIT; event++) {
        free(recording->samples[event].items);
        free(recording->event_names[event]);
    }
    free(recording->boot_id);
    sw_meters_free(&recording->meters);
    sw_gatherer_free(&state->gatherer, recording);
    sw_map_free(&state->module_by_id);
    sw_map_free(&state->stack_by_id);
    sw_map_free(&state->thread_by_tid);
}

static struct sw_recording *new_recording(struct sw_reader *reader, const char *path)
{
    struct sw_recording *recording = sw_alloc(1, sizeof *recording);
    recording->path = sw_copy_text(path);
    recording->state = sw_alloc(1, sizeof *recording->state);
    start_empty(recording, reader);
    return recording;
}

void sw_outline_begin(struct sw_recording **outline, const char *path)
{
    struct sw_recording *recording = *outline = sw_alloc(1, sizeof *recording);
    recording->state = sw_alloc(1, sizeof *recording->state);
    recording->state->is_outline = true;
    recording->path = sw_copy_text(path);
    recording->process.program = sw_copy_text("");
    recording->process.executable = sw_copy_text("");
    recording->process.host = sw_copy_text("");
}

struct sw_recording *sw_recording_open(const char *path)
{
    return new_recording(sw_reader_open(path), path);
}

struct sw_recording *sw_recording_adopt(int fd, const char *path)
{
    return new_recording(sw_reader_adopt(fd), path);
}

void sw_recording_close(struct sw_recording *recording)
{
    if (!recording)
        return;
    if (recording->state) {
        free_contents(recording);
        sw_reader_close(recording->state->reader);
    }
    free(recording->state);
    free(recording->path);
    free(recording);
}

/* Returns SW_READ_RECORD if it stopped at a record for which there is no room. */
static enum sw_read_result take_all(struct sw_recording *recording, bool *changed)
{
    struct sw_record record;
    enum sw_read_result result;
    while ((result = sw_reader_next(recording->state->reader, &record)) == SW_READ_RECORD &&
           take(recording, &record))
        *changed = true;
    return result;
}

bool sw_recording_update(struct sw_recording *recording)
{
    if (recording->finished)
        return false;
    struct sw_reader *reader = recording->state->reader;
    bool changed = false;
    enum sw_read_result result = take_all(recording, &changed);
    for (int trims = 0; result == SW_READ_TRIMMED; trims++) {
        free_contents(recording);
        start_empty(recording, reader);
        sw_reader_rewind(reader);
        changed = true;
        result = trims < MAX_TRIMS_AN_UPDATE ? take_all(recording, &changed) : SW_READ_NOT_YET;
    }
    if (changed)
        sw_regions_sort(recording);
    recording->status = *sw_reader_status(reader);
    if (result == SW_READ_NOT_YET)
        return changed;
    if (result == SW_READ_RECORD)
        snprintf(recording->status.refusal, sizeof recording->status.refusal,
                 "needs more than %llu GiB of memory, so the rest was not read",
                 SW_RECORDING_MAX_BYTES >> 30);
    if (recording->ending == SW_ENDING_RUNNING)
        recording->ending = SW_ENDING_UNKNOWN;
    recording->finished = true;
    sw_reader_close(reader);
    recording->state->reader = NULL;
    return true;
}

const struct sw_module *sw_recording_module(const struct sw_recording *recording, uint32_t id)
{
    uint64_t index = sw_map_get(&recording->state->module_by_id, id);
    return index ? &recording->modules.items[index - 1] : NULL;
}

const struct sw_stack *sw_recording_stack(const struct sw_recording *recording, uint32_t id)
{
    uint64_t index = sw_map_get(&recording->state->stack_by_id, id);
    return index ? &recording->stacks.items[index - 1] : NULL;
}

const struct sw_recorded_thread *sw_recording_thread(const struct sw_recording *recording, uint32_t tid)
{
    uint64_t index = sw_map_get(&recording->state->thread_by_tid, tid);
    return index ? &recording->threads.items[index - 1] : NULL;
}

uint64_t sw_recording_realtime(const struct sw_recording *recording, uint64_t time_ns)
{
    return recording->process.head.realtime_ns + (time_ns - recording->process.started_ns);
}
