/* From a record to its events. Counters and calls have files of their own. */
#include <string.h>
#include <sys/param.h>

#include "agent/abi/notices.h"
#include "agent/abi/sample_labels.h"
#include "analyzers/library/library.h"
#include "analyzers/read/recorded_notice.h"
#include "analyzers/run/notes.h"

#define NOTE_SIZE 4096

static void copy_text(char *to, size_t size, const void *from, size_t stored_size)
{
    size_t length = MIN(stored_size, size - 1);
    memcpy(to, from, length);
    to[length] = '\0';
}

static void decode_module(struct sw_stream *stream, const struct sw_record *record)
{
    uint32_t id = ((const struct sw_module_head *)record->head)->id;
    const struct selfwatch_module *module = selfwatch_reader_module(&stream->source->shown, id);
    if (module)
        sw_deliver(stream,
                   (struct selfwatch_event){SELFWATCH_EVENT_MODULE, 0, record->time_ns, .module = module}, 0);
}

static void decode_threads(struct sw_stream *stream, const struct sw_record *record)
{
    static const enum selfwatch_event_type types[] = {[SW_THREAD_STARTED] = SELFWATCH_EVENT_THREAD_START,
                                                      [SW_THREAD_FOUND] = SELFWATCH_EVENT_THREAD_FOUND,
                                                      [SW_THREAD_RENAMED] = SELFWATCH_EVENT_THREAD_RENAME,
                                                      [SW_THREAD_ENDED] = SELFWATCH_EVENT_THREAD_END};
    for (size_t i = 0; i < record->row_count; i++) {
        struct sw_thread_row row;
        sw_record_row(record, i, &row);
        char name[SW_THREAD_NAME_SIZE + 1];
        copy_text(name, sizeof name, row.name, sizeof row.name);
        struct selfwatch_thread_event thread = {name};
        if (row.change < SW_COUNT_OF(types))
            sw_deliver(stream,
                       (struct selfwatch_event){types[row.change], row.tid, row.time_ns, .thread = &thread},
                       0);
    }
}

static struct selfwatch_sample_event kind_of_samples(const struct sw_recording *outline, uint32_t event)
{
    if (event < SW_EVENT_COUNT)
        return (struct selfwatch_sample_event){.event = sw_events[event].name,
                                               .unit = sw_unit_name(sw_events[event].unit)};
    return (struct selfwatch_sample_event){.event = SW_WORD_AT(outline->event_names, event),
                                           .unit = sw_unit_name(SW_UNIT_COUNT)};
}

static void decode_samples(struct sw_stream *stream, const struct sw_record *record)
{
    static const char *const labels[SW_LABEL_COUNT] = {
        [SW_LABEL_NONE] = "",           [SW_LABEL_RUNNING] = "running",  [SW_LABEL_RUNNABLE] = "runnable",
        [SW_LABEL_BLOCKED] = "blocked", [SW_LABEL_MMAP] = "mmap",        [SW_LABEL_MREMAP] = "mremap",
        [SW_LABEL_BRK] = "brk",         [SW_LABEL_MPROTECT] = "mprotect"};
    struct selfwatch_sample_event sample =
        kind_of_samples(stream->source->outline, ((const struct sw_samples_head *)record->head)->event);
    bool is_switch = strcmp(sample.event, "context-switches") == 0 || strcmp(sample.event, "cs") == 0;
    enum selfwatch_event_type type = is_switch ? SELFWATCH_EVENT_CONTEXT_SWITCH : SELFWATCH_EVENT_SAMPLE;
    for (size_t i = 0; i < record->row_count && sw_wants(stream, type); i++) {
        struct sw_sample_row row;
        sw_record_row(record, i, &row);
        sample.weight = row.weight;
        sample.count = row.count;
        sample.label = SW_WORD_AT(labels, SW_LABEL_OF(row.flags));
        struct selfwatch_switch_event context_switch = {row.weight};
        const void *detail = is_switch ? (const void *)&context_switch : &sample;
        sw_deliver(stream, (struct selfwatch_event){type, row.tid, row.time_ns, .detail = detail}, row.stack);
    }
}

/* Lock samples have an event name of their own, so that nobody adds them to the `lock` profile. */
static void decode_lock_samples(struct sw_stream *stream, const struct sw_record *record)
{
    for (size_t i = 0; i < record->row_count; i++) {
        struct sw_lock_sample_row row;
        sw_record_row(record, i, &row);
        struct selfwatch_sample_event sample = {"lock_estimate", sw_unit_name(SW_UNIT_NS), row.ns, row.count,
                                                ""};
        sw_deliver(stream,
                   (struct selfwatch_event){SELFWATCH_EVENT_SAMPLE, 0, record->time_ns, .sample = &sample},
                   row.stack);
    }
}

/* An incident's rows repeat earlier ones. */
static void decode_pauses(struct sw_stream *stream, const struct sw_record *record)
{
#define CAUSE(id, name, ...) #name,
    static const char *const causes[] = {SW_PAUSE_CAUSES(CAUSE)};
    for (size_t i = 0; i < record->row_count && !record->incident; i++) {
        struct sw_pause_row row;
        sw_record_row(record, i, &row);
        char label[sizeof row.label + 1];
        copy_text(label, sizeof label, row.label, sizeof row.label);
        struct selfwatch_pause_event pause = {SW_WORD_AT(causes, row.cause), row.length_ns, row.span_ns,
                                              row.count, label};
        sw_deliver(stream, (struct selfwatch_event){SELFWATCH_EVENT_PAUSE, 0, row.start_ns, .pause = &pause},
                   row.stack);
    }
}

/* Only a capture has the rule among its evidence, so it is remembered for the incident's end. */
struct sw_tripped_rule {
    uint32_t incident;
    char name[SW_RULE_NAME_SIZE + 1], counter[SW_RULE_COUNTER_SIZE + 1];
};

static void decode_rule(struct sw_stream *stream, const struct sw_record *record)
{
    const struct sw_rule_head *head = record->head;
    if (!stream->rules)
        stream->rules = sw_alloc(SW_MAX_NAMED_RULES, sizeof *stream->rules);
    /* A rule has one open incident at a time, so its new one takes the place of its last. */
    struct sw_tripped_rule *rule = stream->rules;
    while (rule < stream->rules + SW_MAX_NAMED_RULES - 1 && rule->incident &&
           strncmp(rule->name, head->name, sizeof head->name) != 0)
        rule++;
    rule->incident = record->incident;
    copy_text(rule->name, sizeof rule->name, head->name, sizeof head->name);
    copy_text(rule->counter, sizeof rule->counter, head->counter, sizeof head->counter);
}

static void decode_incident(struct sw_stream *stream, const struct sw_record *record)
{
    static const char *const statuses[] = {[SW_PHASE_CAPTURED] = "ongoing",
                                           [SW_PHASE_ENDED] = "ended",
                                           [SW_PHASE_LEVELLED_OFF] = "levelled-off"};
    const struct sw_incident_head *head = record->head;
    bool reclassified = head->phase == SW_PHASE_RECLASSIFIED;
    uint64_t *latest = sw_map_at(&stream->phases, record->incident);
    if (!reclassified)
        *latest = head->phase + 1U;
    if (!*latest) /* its capture was trimmed away */
        return;
    uint64_t phase = *latest - 1;
    unsigned reason = sw_recorded_notice(head->kind, head->notice);
    const struct sw_notice_info *notice = sw_notice_info(reason);
    struct selfwatch_incident_event incident = {
        .number = record->incident,
        .kind = head->kind < SW_INCIDENT_COUNT ? sw_incidents[head->kind].name : "unknown",
        .status = SW_WORD_AT(statuses, phase),
        .rule = "",
        .counter = head->counter < SW_COUNTER_COUNT ? sw_counters[head->counter].name : "",
        .value = head->value,
        .threshold = head->threshold,
        .began_ns = head->began_ns,
        .tripped_ns = head->tripped_ns,
        .captured_ns = head->captured_ns,
        .severity = sw_severity_name(reason),
        .notice = notice ? notice->name : "",
        .reclassified = reclassified};
    for (size_t i = 0; stream->rules && head->kind == SW_INCIDENT_RULE && i < SW_MAX_NAMED_RULES; i++)
        if (stream->rules[i].incident == record->incident) {
            incident.rule = stream->rules[i].name;
            incident.counter = stream->rules[i].counter;
        }
    sw_deliver(stream,
               (struct selfwatch_event){SELFWATCH_EVENT_INCIDENT, 0, record->time_ns, .incident = &incident},
               0);
}

static void decode_note(struct sw_stream *stream, const struct sw_record *record)
{
    char text[NOTE_SIZE];
    copy_text(text, sizeof text, record->stored_rows, record->row_count);
    uint32_t kind = ((const struct sw_note_head *)record->head)->kind;
    struct selfwatch_note_event note = {sw_note_names(kind).in_events, text};
    sw_deliver(stream, (struct selfwatch_event){SELFWATCH_EVENT_NOTE, 0, record->time_ns, .note = &note}, 0);
}

void sw_decode(struct sw_stream *stream, const struct sw_record *record)
{
    static void (*const decoders[SW_RECORD_COUNT])(struct sw_stream *, const struct sw_record *) = {
        [SW_RECORD_MODULE] = decode_module,        [SW_RECORD_THREADS] = decode_threads,
        [SW_RECORD_COUNTERS] = sw_decode_counters, [SW_RECORD_SAMPLES] = decode_samples,
        [SW_RECORD_INCIDENT] = decode_incident,    [SW_RECORD_NOTE] = decode_note,
        [SW_RECORD_PAUSES] = decode_pauses,        [SW_RECORD_CALL_TARGETS] = sw_decode_call_targets,
        [SW_RECORD_CALLS] = sw_decode_calls,       [SW_RECORD_METER_NAMES] = sw_decode_meter_names,
        [SW_RECORD_METERS] = sw_decode_meters,     [SW_RECORD_LOCK_SAMPLES] = decode_lock_samples,
        [SW_RECORD_RULE_TRIPPED] = decode_rule,
    };
    if (decoders[record->kind])
        decoders[record->kind](stream, record);
}
