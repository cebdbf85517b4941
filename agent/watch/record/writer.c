#include "agent/watch/record/writer.h"

#include <fcntl.h>
#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/private_heap.h"
#include "agent/core/base/text.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/state/agent.h"
#include "agent/watch/process/modules.h"
#include "agent/watch/record/recording_file.h"

#define FULL_SIZE (128 * SW_KIB)
#define MAX_WITHOUT_FILE (4 * SW_MIB)
#define MIN_KNOWN 256U
#define MAX_KNOWN (1U << 16)
#define CPU_ROW_SIZE offsetof(struct sw_sample_row, object)

struct known_stack {
    uint64_t hash;
    uint32_t id;
} __attribute__((packed));

static struct {
    struct sw_vector records, samples[SW_EVENT_LIMIT];
    uint64_t sequence, lost;
    unsigned notes_written;
    bool boot_written;
    uint64_t modules_written[SW_MAX_MODULES / 64 + 1]; /* a bit for each id */
    struct known_stack *known; /* the stacks in the file; forgetting one only means writing it again */
    uint32_t known_count, known_slots, last_stack_id;
    uint64_t told_incidents[4]; /* a bit for each number, once the reporter can know of the problem */
} writer;

void sw_writer_begin(void)
{
    memset(&writer, 0, sizeof writer);
}

static void lose(uint64_t records)
{
    writer.lost += records;
    sw_agent.tally->lost_records += records;
}

uint64_t sw_writer_lost_records(void)
{
    return writer.lost;
}

static bool append(struct sw_record_header header, const void *head, const void *rows)
{
    size_t rows_size = (size_t)header.rows * header.row_size;
    size_t size = (sizeof header + header.head_size + rows_size + 7) & ~(size_t)7;
    char *record = size <= SW_RECORD_MAX_SIZE ? sw_vector_extend(&writer.records, size) : NULL;
    if (!record) {
        lose(1);
        return false;
    }
    header.size = (uint32_t)size;
    header.mark = SW_RECORD_MARK;
    header.sequence = ++writer.sequence;
    memcpy(record, &header, sizeof header);
    if (head)
        memcpy(record + sizeof header, head, header.head_size);
    if (rows_size)
        memcpy(record + sizeof header + header.head_size, rows, rows_size);
    header.checksum = sw_checksum(0, record + sizeof header.checksum, size - sizeof header.checksum);
    memcpy(record, &header.checksum, sizeof header.checksum);
    return true;
}

static struct sw_record_header header_of(uint64_t time_ns, enum sw_record_kind kind, size_t row_count)
{
    return (struct sw_record_header){.kind = (uint16_t)kind,
                                     .head_size = sw_records[kind].head_size,
                                     .row_size = sw_records[kind].row_size,
                                     .rows = (uint32_t)row_count,
                                     .time_ns = time_ns};
}

bool sw_write_record_at(uint64_t time_ns, enum sw_record_kind kind, uint32_t incident, const void *head,
                        const void *rows, size_t row_count)
{
    struct sw_record_header header = header_of(time_ns, kind, row_count);
    header.incident = incident;
    return append(header, head, rows);
}

static size_t sample_size(enum sw_event event)
{
    return event == SW_EVENT_CPU ? CPU_ROW_SIZE : sizeof(struct sw_sample_row);
}

static void close_samples(void)
{
    for (enum sw_event event = 0; event < SW_EVENT_LIMIT; event++) {
        struct sw_vector *rows = &writer.samples[event];
        if (!rows->size)
            continue;
        struct sw_record_header header =
            header_of(sw_now(), SW_RECORD_SAMPLES, rows->size / sample_size(event));
        header.row_size = (uint16_t)sample_size(event);
        append(header, &(struct sw_samples_head){.event = event}, rows->bytes);
        rows->size = 0;
    }
}

bool sw_write_record(enum sw_record_kind kind, uint32_t incident, const void *head, const void *rows,
                     size_t row_count)
{
    /* An INCIDENT or END record promises that all before it has been written. */
    if (kind == SW_RECORD_INCIDENT || kind == SW_RECORD_END)
        close_samples();
    return sw_write_record_at(sw_now(), kind, incident, head, rows, row_count);
}

void sw_write_sample(enum sw_event event, const struct sw_sample_row *sample)
{
    void *row = sw_vector_extend(&writer.samples[event], sample_size(event));
    if (row)
        memcpy(row, sample, sample_size(event));
    else
        sw_agent.lost_samples++;
}

static void forget_stacks(void)
{
    sw_release(writer.known);
    writer.known = NULL;
    writer.known_count = writer.known_slots = 0;
}

static struct known_stack *slot_of(struct known_stack *table, uint32_t slots, uint64_t hash)
{
    uint64_t at = hash;
    while (table[at % slots].id && table[at % slots].hash != hash)
        at++;
    return &table[at % slots];
}

static struct known_stack *known_slot(uint64_t hash)
{
    if (writer.known_count >= MAX_KNOWN / 4 * 3)
        forget_stacks();
    if (writer.known_count >= writer.known_slots / 4 * 3) {
        uint32_t slots = SW_MAX(2 * writer.known_slots, MIN_KNOWN);
        struct known_stack *table = sw_allocate(slots * sizeof *table);
        if (!table)
            return NULL;
        for (uint32_t i = 0; i < writer.known_slots; i++)
            if (writer.known[i].id)
                *slot_of(table, slots, writer.known[i].hash) = writer.known[i];
        sw_release(writer.known);
        writer.known = table;
        writer.known_slots = slots;
    }
    return slot_of(writer.known, writer.known_slots, hash);
}

void sw_write_module(uint64_t frame)
{
    uint32_t id = SW_FRAME_MODULE(frame);
    const char *path;
    const struct sw_module_head *head = sw_module_head(id, &path);
    if (head && !(writer.modules_written[id / 64] >> id % 64 & 1) &&
        sw_write_record(SW_RECORD_MODULE, 0, head, path, strlen(path) + 1))
        writer.modules_written[id / 64] |= 1ULL << id % 64;
}

uint64_t sw_write_object(uintptr_t address)
{
    uint64_t object = sw_module_frame(address);
    sw_write_module(object);
    return object;
}

static void write_boot(void)
{
    char id[64];
    writer.boot_written = true;
    if (sw_read_text(AT_FDCWD, SW_BOOT_ID_PATH, id, sizeof id) > 0)
        sw_write_record(SW_RECORD_BOOT, 0, NULL, id, strlen(id) + 1);
}

static uint32_t write_hashed_stack(uint64_t hash, const uint64_t *frames, uint32_t count, uint32_t flags)
{
    struct known_stack *known = known_slot(hash);
    if (known && known->id)
        return known->id;
    if (SW_FRAME_MODULE(frames[0]) == SW_MODULE_KERNEL && !writer.boot_written)
        write_boot();
    for (uint32_t i = 0; i < count; i++)
        sw_write_module(frames[i]);
    struct sw_stack_head head = {.id = ++writer.last_stack_id, .flags = flags};
    if (!sw_write_record(SW_RECORD_STACK, 0, &head, frames, count))
        return 0;
    if (known) {
        *known = (struct known_stack){hash, head.id};
        writer.known_count++;
    }
    return head.id;
}

uint32_t sw_write_stack(const uint64_t *frames, uint32_t count, uint32_t flags)
{
    return count ? write_hashed_stack(sw_stack_hash(frames, count, flags), frames, count, flags) : 0;
}

uint32_t sw_write_interned_stack(uint32_t id_or_ticket)
{
    uint32_t id = sw_stack_settled(id_or_ticket);
    const struct sw_interned_stack *stack = id ? sw_stack_at(id) : NULL;
    return stack && stack->count ? write_hashed_stack(stack->hash, stack->frames, stack->count, stack->flags)
                                 : 0;
}

bool sw_writer_full(void)
{
    size_t size = writer.records.size;
    for (enum sw_event event = 0; event < SW_EVENT_LIMIT; event++)
        size += writer.samples[event].size;
    return size >= FULL_SIZE;
}

/* Tells the reporter, through the tally, of each problem that the recording will lack. */
static void account_for_incidents(bool saved)
{
    struct sw_record_header header;
    struct sw_incident_head head;
    for (size_t at = 0; at < writer.records.size; at += header.size) {
        memcpy(&header, writer.records.bytes + at, sizeof header);
        if (header.kind != SW_RECORD_INCIDENT)
            continue;
        memcpy(&head, writer.records.bytes + at + sizeof header, sizeof head);
        uint64_t *told = &writer.told_incidents[header.incident / 64 % SW_COUNT_OF(writer.told_incidents)];
        uint64_t bit = 1ULL << header.incident % 64;
        if (head.notice || *told & bit)
            continue;
        *told |= bit;
        uint64_t place = saved ? SW_MAX_UNSAVED : sw_agent.tally->unsaved++;
        if (place < SW_MAX_UNSAVED)
            sw_agent.tally->first_unsaved[place] = (uint64_t)sw_agent.pid << 32 | head.kind;
    }
}

static void drop_what_may_go(void)
{
    size_t kept = 0;
    struct sw_record_header header;
    for (size_t at = 0; at < writer.records.size; at += header.size) {
        memcpy(&header, writer.records.bytes + at, sizeof header);
        if (sw_records[header.kind].life == SW_KEEP_ALWAYS) {
            memmove(writer.records.bytes + kept, writer.records.bytes + at, header.size);
            kept += header.size;
        } else {
            lose(1);
        }
    }
    writer.records.size = kept;
    forget_stacks();
}

void sw_writer_write_notes(void)
{
    enum sw_note_kind kind;
    for (const char *text; (text = sw_note_at(writer.notes_written, &kind)); writer.notes_written++)
        sw_write_record(SW_RECORD_NOTE, 0, &(struct sw_note_head){.kind = kind}, text, strlen(text) + 1);
}

void sw_writer_flush(void)
{
    close_samples();
    sw_writer_write_notes();
    if (!sw_recording_wanted() && writer.records.size < MAX_WITHOUT_FILE)
        return;
    bool saved = sw_recording_append(writer.records.bytes, writer.records.size);
    account_for_incidents(saved);
    if (!saved) {
        drop_what_may_go();
        return;
    }
    writer.records.size = 0;
    if (writer.records.capacity > 4 * FULL_SIZE)
        sw_vector_free(&writer.records);
    if (sw_recording_keep_small())
        forget_stacks();
}
