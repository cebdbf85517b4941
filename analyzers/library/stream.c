/* One pass through one recording: its records in order, with what is missing between them. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/library/library.h"

/* A recording that grows fast must not keep the others waiting. */
#define RECORDS_A_TURN 256
#define TYPES_WITH_STACKS                                                                            \
    (SW_TYPE_BIT(SAMPLE) | SW_TYPE_BIT(PAUSE) | SW_TYPE_BIT(CONTEXT_SWITCH) | SW_TYPE_BIT(IO_CALL) | \
     SW_TYPE_BIT(LOCK_WAIT) | SW_TYPE_BIT(UNPAIRED_ENTRY) | SW_TYPE_BIT(UNPAIRED_EXIT) |             \
     SW_TYPE_BIT(CALL_ENTRY) | SW_TYPE_BIT(CALL_EXIT))

void sw_stream_open(struct sw_stream *stream)
{
    struct stat status;
    stream->file = sw_reader_open(stream->source->shown.path);
    if (!stream->file)
        sw_out_of_memory();
    stream->first_size = fstat(sw_reader_file(stream->file), &status) == 0 ? (uint64_t)status.st_size : 0;
}

void sw_stream_free(struct sw_stream *stream)
{
    if (!stream)
        return;
    sw_reader_close(stream->file);
    sw_stack_index_free(&stream->stacks);
    sw_calls_free(stream->calls);
    free(stream->counters);
    free(stream->rules);
    sw_map_free(&stream->phases);
    free(stream);
}

static bool has_moved(const struct sw_stream *stream)
{
    struct sw_file_header header;
    return pread(sw_reader_file(stream->file), &header, sizeof header, 0) == sizeof header &&
           stream->stacks.stretches.count && header.generation != stream->stacks.generation;
}

static void index_afresh(struct sw_stream *stream)
{
    struct selfwatch_reader *reader = stream->reader;
    int fd = fcntl(sw_reader_file(stream->file), F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return;
    if (!(reader->scan = sw_reader_adopt(fd)))
        sw_out_of_memory();
    struct sw_record record;
    for (bool is_first = true; sw_library_next(reader, reader->scan, &record) == SW_READ_RECORD;
         is_first = false) {
        if (is_first)
            sw_stack_index_free(&stream->stacks);
        if (record.kind == SW_RECORD_STACK)
            sw_stack_index_add(&stream->stacks, &record);
    }
    sw_reader_close(reader->scan);
    reader->scan = NULL;
}

/* A trim moves the stacks in the file, at any moment. */
static const struct selfwatch_stack *find_stack(struct sw_stream *stream, uint32_t id)
{
    enum { MAX_TRIES = 3 };
    struct sw_stack_cache *cache = &stream->reader->stack_cache;
    size_t owner = stream->source->shown.index;
    if (sw_stack_cache_get(cache, owner, id, &stream->stack))
        return &stream->stack;
    for (int tries = 1;; tries++) {
        sw_stack_index_fetch(&stream->stacks, sw_reader_file(stream->file), id, cache, owner);
        if (sw_stack_cache_get(cache, owner, id, &stream->stack))
            return &stream->stack;
        if (tries == MAX_TRIES || !has_moved(stream))
            break;
        index_afresh(stream);
    }
    sw_lose(stream, SW_LOSS_MISSING_STACKS, 1);
    return NULL;
}

void sw_deliver(struct sw_stream *stream, struct selfwatch_event event, uint32_t stack_id)
{
    struct selfwatch_reader *reader = stream->reader;
    if (!sw_wants(stream, event.type) || sw_is_cancelled(reader))
        return;
    event.process = &stream->source->shown;
    event.stack = stack_id ? find_stack(stream, stack_id) : NULL;
    if (reader->pass == 0 && reader->kept_types >> event.type & 1)
        sw_keep(stream->source, &event);
    SW_EACH(listener, &reader->listeners)
        if (listener->pass == reader->pass && listener->types >> event.type & 1 && !sw_is_cancelled(reader) &&
            listener->callback(&event, listener->context))
            selfwatch_reader_cancel(reader);
}

/* Returns how many records were skipped as unknown. */
static uint64_t count_skipped(struct sw_stream *stream)
{
    const struct sw_read_status *status = sw_reader_status(stream->file);
    uint64_t known_before = stream->unknown_records;
    sw_lose_growth(stream, SW_LOSS_DAMAGED, &stream->damaged_bytes, status->damaged_bytes);
    sw_lose_growth(stream, SW_LOSS_UNKNOWN, &stream->unknown_records, status->unknown_records);
    return stream->unknown_records - known_before;
}

/* A follower that had read records before they were trimmed has lost nothing, so only gaps count. */
static void count_gap(struct sw_stream *stream, const struct sw_record *record)
{
    uint64_t damaged_before = stream->damaged_bytes;
    uint64_t skipped = count_skipped(stream);
    uint64_t gap = record->sequence - stream->sequence - 1;
    if (gap <= skipped)
        return;
    bool was_trimmed = record->generation && stream->damaged_bytes == damaged_before;
    sw_lose(stream, was_trimmed ? SW_LOSS_TRIMMED : SW_LOSS_MISSING, gap - skipped);
    stream->gaps++;
}

static void take(struct sw_stream *stream, const struct sw_record *record)
{
    struct selfwatch_reader *reader = stream->reader;
    reader->read_something = true;
    if (record->kind != SW_RECORD_METER_NAMES && record->kind != SW_RECORD_METERS)
        sw_counters_flush(stream);
    if (reader->pass == 0)
        sw_source_take(stream->source, record);
    if (!stream->sequence)
        sw_deliver(stream,
                   (struct selfwatch_event){.type = SELFWATCH_EVENT_PROCESS,
                                            .time_ns = stream->source->shown.started_ns},
                   0);
    count_gap(stream, record);
    stream->sequence = record->sequence;
    stream->time_ns = record->time_ns;
    if (record->kind != SW_RECORD_STACK) {
        sw_tell_losses(stream);
        sw_decode(stream, record);
    } else if (reader->wanted_types & TYPES_WITH_STACKS) {
        sw_stack_index_add(&stream->stacks, record);
        sw_stack_cache_put(&reader->stack_cache, stream->source->shown.index, record);
    }
}

static void tell_end(struct sw_stream *stream)
{
    static const char *const words[] = {
        [SW_ENDING_RUNNING] = "running",     [SW_ENDING_EXIT] = "exit",
        [SW_ENDING_EXEC] = "exec",           [SW_ENDING_SIGNAL] = "signal",
        [SW_ENDING_AGENT_OFF] = "agent_off", [SW_ENDING_DETACHED] = "detached",
        [SW_ENDING_UNKNOWN] = "unknown"};
    const struct sw_recording *outline = stream->source->outline;
    bool has_status = outline->ending == SW_ENDING_EXIT || outline->ending == SW_ENDING_SIGNAL;
    struct selfwatch_end_event end = {words[outline->ending], has_status ? outline->end_status : 0};
    sw_deliver(stream, (struct selfwatch_event){SELFWATCH_EVENT_END, 0, outline->last_ns, .end = &end}, 0);
}

static void finish(struct sw_stream *stream)
{
    struct selfwatch_reader *reader = stream->reader;
    const struct sw_read_status *status = sw_reader_status(stream->file);
    struct sw_recording *outline = stream->source->outline;
    if (reader->pass == 0) {
        outline->finished = status->writer_gone;
        if (outline->finished && outline->ending == SW_ENDING_RUNNING)
            outline->ending = SW_ENDING_UNKNOWN;
    }
    sw_counters_flush(stream);
    sw_calls_finish(stream);
    count_skipped(stream);
    sw_lose(stream, SW_LOSS_CUT, status->cut_bytes);
    if (reader->pass && stream->sequence && stream->sequence < stream->source->last_sequence)
        sw_lose(stream, SW_LOSS_MISSING, stream->source->last_sequence - stream->sequence);
    sw_tell_losses(stream);
    const char *why = status->refusal[0] ? status->refusal : "holds no whole record";
    if (!stream->sequence && reader->pass == 0 && strcmp(outline->path, reader->input) == 0)
        sw_library_fail(reader, SELFWATCH_READER_UNREADABLE, "%.300s: %s", reader->input, why);
    else if (status->refusal[0] || !stream->sequence)
        sw_tell_unread(stream, why);
    if (stream->sequence)
        tell_end(stream);
}

/* A writer whose file is removed writes no end record there, and goes on in a copy. */
static bool move_to_copy(struct sw_stream *stream)
{
    struct stat old, named;
    if (stream->source->outline->ending != SW_ENDING_RUNNING ||
        fstat(sw_reader_file(stream->file), &old) != 0 || stat(stream->source->shown.path, &named) != 0 ||
        named.st_ino == old.st_ino)
        return false;
    sw_reader_close(stream->file);
    sw_stream_open(stream);
    stream->damaged_bytes = stream->unknown_records = 0;
    index_afresh(stream);
    return true;
}

static bool is_past_the_limit(const struct sw_stream *stream, const struct sw_record *record, bool follows)
{
    if (stream->reader->pass)
        return record->sequence > stream->source->last_sequence;
    return !follows && !sw_reader_status(stream->file)->writer_gone && record->offset >= stream->first_size;
}

enum sw_progress sw_stream_advance(struct sw_stream *stream, bool follows)
{
    struct sw_record record;
    enum sw_read_result result;
    for (unsigned taken = 1;
         (result = sw_library_next(stream->reader, stream->file, &record)) == SW_READ_RECORD &&
         !is_past_the_limit(stream, &record, follows);
         taken++) {
        if (record.sequence > stream->sequence) /* a copy repeats what was taken */
            take(stream, &record);
        if (follows && taken >= RECORDS_A_TURN && !sw_reader_status(stream->file)->writer_gone)
            return SW_STREAM_BUSY;
    }
    if (sw_is_cancelled(stream->reader))
        return SW_STREAM_IDLE;
    if (follows && result == SW_READ_END && move_to_copy(stream))
        return SW_STREAM_BUSY;
    if (follows && result == SW_READ_NOT_YET) {
        sw_counters_flush(stream);
        sw_tell_losses(stream);
        return SW_STREAM_IDLE;
    }
    finish(stream);
    return SW_STREAM_OVER;
}
