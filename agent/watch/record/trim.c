#include "agent/watch/record/trim.h"

#include <string.h>

#include "agent/abi/records.h"
#include "agent/core/base/base.h"
#include "agent/core/base/private_heap.h"

/* The records just before an incident are kept, since its report compares it with them. */
#define LEAD_NS (30 * SW_SECOND)
#define TAIL_NS (2 * SW_SECOND)
#define PIECE_SIZE (256 * SW_KIB)

/* Records are removed in this order. */
enum worth { SPARE, QUIET, NEAR_INCIDENT, EVIDENCE, ALWAYS };

struct incident {
    uint32_t number;
    uint64_t from_ns, to_ns;   /* of its latest capture, with the lead */
    uint64_t superseded_until; /* evidence up to this sequence belongs to an earlier capture */
    uint64_t captured;
};

struct trim {
    int fd;
    uint64_t size;
    struct sw_vector piece; /* of the file, from `piece_offset` */
    uint64_t piece_offset;
    struct sw_vector incidents, used_stacks;
    uint32_t first_stack;
    uint64_t newest_heap, newest_meters, newest_counters; /* these hold the totals, so they stay */
    uint64_t drop_before[ALWAYS + 1];                     /* a file offset for each worth */
    bool failed;
};

static const char *bytes_at(struct trim *trim, uint64_t offset, size_t size)
{
    if (offset < trim->piece_offset || offset + size > trim->piece_offset + trim->piece.size) {
        size_t wanted = SW_MIN(SW_MAX(size, PIECE_SIZE), trim->size - offset);
        trim->piece.size = 0;
        trim->piece_offset = offset;
        if (size > wanted || !sw_vector_extend(&trim->piece, wanted) ||
            SW_SYSCALL(pread64, trim->fd, trim->piece.bytes, wanted, offset) != (long)wanted) {
            trim->piece.size = 0;
            return NULL;
        }
    }
    return trim->piece.bytes + (offset - trim->piece_offset);
}

/* Good until the next call. NULL at the end, or if the file is not as it was written. */
static const struct sw_record_header *record_at(struct trim *trim, uint64_t offset)
{
    if (offset >= trim->size || trim->failed)
        return NULL;
    const struct sw_record_header *record = (const void *)bytes_at(trim, offset, sizeof *record);
    bool sound =
        record && record->mark == SW_RECORD_MARK && record->kind < SW_RECORD_COUNT && record->size % 8 == 0 &&
        record->head_size == sw_records[record->kind].head_size &&
        sizeof *record + record->head_size + (uint64_t)record->rows * record->row_size <= record->size;
    record = sound ? (const void *)bytes_at(trim, offset, record->size) : NULL;
    trim->failed = !record;
    return record;
}

#define FIRST_RECORD sizeof(struct sw_file_header)

static struct incident *incident_of(const struct trim *trim, uint32_t number)
{
    for (size_t i = SW_VECTOR_COUNT(&trim->incidents, struct incident); i-- > 0;)
        if (SW_VECTOR_ITEMS(&trim->incidents, struct incident)[i].number == number)
            return &SW_VECTOR_ITEMS(&trim->incidents, struct incident)[i];
    return NULL;
}

static void note_capture(struct trim *trim, const struct sw_record_header *record)
{
    const struct sw_incident_head *head = (const void *)(record + 1);
    struct incident *incident = incident_of(trim, record->incident);
    if (head->phase != SW_PHASE_CAPTURED ||
        (!incident && !(incident = SW_VECTOR_ADD(&trim->incidents, struct incident))))
        return;
    *incident =
        (struct incident){record->incident, head->tripped_ns > LEAD_NS ? head->tripped_ns - LEAD_NS : 0,
                          head->captured_ns + TAIL_NS, incident->captured, record->sequence};
}

static void survey(struct trim *trim)
{
    const struct sw_record_header *record;
    for (uint64_t offset = FIRST_RECORD; (record = record_at(trim, offset)); offset += record->size) {
        if (record->kind == SW_RECORD_INCIDENT)
            note_capture(trim, record);
        else if (record->kind == SW_RECORD_HEAP && !record->incident)
            trim->newest_heap = record->sequence;
        else if (record->kind == SW_RECORD_METERS)
            trim->newest_meters = record->sequence;
        else if (record->kind == SW_RECORD_COUNTERS)
            trim->newest_counters = record->sequence;
        else if (record->kind == SW_RECORD_STACK && !trim->first_stack)
            trim->first_stack = ((const struct sw_stack_head *)(record + 1))->id;
    }
}

static enum worth worth_of(const struct trim *trim, const struct sw_record_header *record)
{
    if (sw_records[record->kind].life == SW_KEEP_IF_ROOM)
        return SPARE;
    if (sw_records[record->kind].life != SW_KEEP_RECENT || record->sequence == trim->newest_heap ||
        record->sequence == trim->newest_meters || record->sequence == trim->newest_counters)
        return ALWAYS;
    const struct incident *own = record->incident ? incident_of(trim, record->incident) : NULL;
    if (record->incident)
        return own && record->sequence <= own->superseded_until ? QUIET : EVIDENCE;
    if (record->kind == SW_RECORD_THREADS &&
        ((const struct sw_thread_row *)(record + 1))->change != SW_THREAD_ENDED && record->sequence < 1000)
        return NEAR_INCIDENT; /* the threads of start-up are the ones that stay */
    for (size_t i = 0; i < SW_VECTOR_COUNT(&trim->incidents, struct incident); i++) {
        const struct incident *incident = &SW_VECTOR_ITEMS(&trim->incidents, struct incident)[i];
        if (record->time_ns >= incident->from_ns && record->time_ns <= incident->to_ns)
            return NEAR_INCIDENT;
    }
    return QUIET;
}

static uint8_t *stack_mark(struct trim *trim, uint32_t id, bool grow)
{
    size_t index = (id - trim->first_stack) / 8;
    if (id < trim->first_stack)
        return NULL;
    if (index >= trim->used_stacks.size &&
        (!grow || !sw_vector_extend(&trim->used_stacks, index + 1 - trim->used_stacks.size))) {
        trim->failed |= grow;
        return NULL;
    }
    return (uint8_t *)trim->used_stacks.bytes + index;
}

static bool is_kept(struct trim *trim, const struct sw_record_header *record, uint64_t offset)
{
    if (record->kind != SW_RECORD_STACK)
        return offset >= trim->drop_before[worth_of(trim, record)];
    uint32_t id = ((const struct sw_stack_head *)(record + 1))->id;
    const uint8_t *mark = stack_mark(trim, id, false);
    return mark && *mark >> (id - trim->first_stack) % 8 & 1;
}

/* Marks the stacks that are still used, and returns the size that the file would have. */
static uint64_t measure(struct trim *trim)
{
    const struct sw_record_header *record;
    trim->used_stacks.size = 0;
    for (uint64_t offset = FIRST_RECORD; (record = record_at(trim, offset)); offset += record->size) {
        int place = sw_records[record->kind].stack_offset;
        if (place == SW_NO_STACK || !is_kept(trim, record, offset))
            continue;
        for (size_t row = 0; row < record->rows; row++) {
            uint32_t id;
            memcpy(&id, (const char *)(record + 1) + record->head_size + row * record->row_size + place,
                   sizeof id);
            uint8_t *mark = stack_mark(trim, id, true);
            if (mark)
                *mark |= (uint8_t)(1U << (id - trim->first_stack) % 8);
        }
    }
    uint64_t size = FIRST_RECORD;
    for (uint64_t offset = FIRST_RECORD; (record = record_at(trim, offset)); offset += record->size)
        size += is_kept(trim, record, offset) ? record->size : 0;
    return size;
}

/* Moves the cut-off for one class of record past about `bytes` more of them. An incident's evidence is
 * removed whole. */
static void drop_more(struct trim *trim, enum worth worth, uint64_t bytes)
{
    const struct sw_record_header *record;
    uint64_t offset = SW_MAX(trim->drop_before[worth], FIRST_RECORD), dropped = 0;
    for (bool whole = true; (dropped < bytes || !whole) && (record = record_at(trim, offset));
         offset += record->size)
        if (worth_of(trim, record) == worth) {
            dropped += record->size;
            whole = worth == EVIDENCE ? record->kind == SW_RECORD_INCIDENT
                                      : record->kind != SW_RECORD_CALL_TARGETS;
        }
    trim->drop_before[worth] = offset;
}

static void choose(struct trim *trim, uint64_t wanted, enum worth kept)
{
    uint64_t size = trim->size;
    for (enum worth worth = SPARE; worth < kept && !trim->failed; worth++) {
        /* An incident's records are removed only to meet the limit, never to make room for growth. */
        uint64_t goal = worth <= QUIET ? wanted : wanted / 4 * 5;
        while (size > goal && trim->drop_before[worth] < trim->size && !trim->failed) {
            drop_more(trim, worth, SW_MAX((size - goal) / 2, goal / 16));
            size = measure(trim);
        }
    }
}

static void set_generation(int fd, bool trimming)
{
    uint32_t generation = 0;
    SW_SYSCALL(pread64, fd, &generation, sizeof generation, offsetof(struct sw_file_header, generation));
    generation = (generation | 1) + !trimming;
    SW_SYSCALL(pwrite64, fd, &generation, sizeof generation, offsetof(struct sw_file_header, generation));
}

static void write_out(const struct trim *trim, struct sw_vector *kept, uint64_t *end)
{
    if (SW_SYSCALL(pwrite64, trim->fd, kept->bytes, kept->size, *end) == (long)kept->size)
        *end += kept->size;
    kept->size = 0;
}

static uint64_t compact(struct trim *trim, uint64_t *size)
{
    struct sw_vector kept = {0};
    const struct sw_record_header *record;
    uint64_t end = FIRST_RECORD, removed = 0;
    set_generation(trim->fd, true);
    for (uint64_t offset = FIRST_RECORD; (record = record_at(trim, offset)); offset += record->size) {
        void *copy = is_kept(trim, record, offset) ? sw_vector_extend(&kept, record->size) : NULL;
        if (copy)
            memcpy(copy, record, record->size);
        removed += !copy;
        if (kept.size >= PIECE_SIZE)
            write_out(trim, &kept, &end);
    }
    write_out(trim, &kept, &end);
    sw_vector_free(&kept);
    SW_SYSCALL(ftruncate, trim->fd, end);
    set_generation(trim->fd, false);
    *size = end;
    return removed;
}

static uint64_t trim_below(enum worth kept, int fd, uint64_t *size, uint64_t wanted)
{
    struct trim trim = {.fd = fd, .size = *size};
    survey(&trim);
    choose(&trim, wanted, kept);
    uint64_t removed = trim.failed || *size <= wanted ? 0 : compact(&trim, size);
    sw_vector_free(&trim.piece);
    sw_vector_free(&trim.incidents);
    sw_vector_free(&trim.used_stacks);
    return removed;
}

uint64_t sw_trim_recording(int fd, uint64_t *size, uint64_t wanted)
{
    return trim_below(ALWAYS, fd, size, wanted);
}

uint64_t sw_trim_calls(int fd, uint64_t *size, uint64_t wanted)
{
    return trim_below(QUIET, fd, size, wanted);
}
