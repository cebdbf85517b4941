/* What the files behind selfwatch-reader.h share. Context: tool.
 * Every public function that allocates does so within sw_try, so whatever is allocated must at once be
 * reachable from the reader, which frees it on closing. */
#pragma once
#include <stdatomic.h>

#include "analyzers/library/stacks.h"
#include "analyzers/read/symbols.h"
#include "analyzers/run/listing.h"

#define SW_TYPE_COUNT (SELFWATCH_EVENT_CALL_EXIT + 1)
#define SW_TYPE_BIT(type) (1U << SELFWATCH_EVENT_##type)
#define SW_THREAD_TYPES                                                                   \
    (SW_TYPE_BIT(THREAD_START) | SW_TYPE_BIT(THREAD_FOUND) | SW_TYPE_BIT(THREAD_RENAME) | \
     SW_TYPE_BIT(THREAD_END))

// clang-format off
#define SW_LOSSES(X) /* id, name, what is counted */ \
    X(DAMAGED,       damaged_bytes,      "bytes are damaged, and were skipped") \
    X(CUT,           cut_bytes,          "bytes at the end are no whole record") \
    X(TRIMMED,       trimmed_records,    "records were removed to stay within max_disk") \
    X(MISSING,       missing_records,    "records are missing") \
    X(UNKNOWN,       unknown_records,    "records need a newer selfwatch, and were skipped") \
    X(MISSING_CALLS, missing_calls,      "I/O calls and lock waits were in records that are gone") \
    X(MISSING_STACKS, missing_stacks,    "events have a stack whose record is gone") \
    X(UNREAD,        unread_files,       "files could not be read") \
    X(SAMPLES,       lost_samples,       "samples were dropped because a buffer was full") \
    X(STACKS,        lost_stacks,        "blocks and locks were recorded without their stack") \
    X(RECORDS,       lost_records,       "records could not be written") \
    X(IO_CALLS,      lost_io_calls,      "I/O calls were made but not recorded") \
    X(LOCK_WAITS,    lost_lock_waits,    "lock waits happened but were not recorded") \
    X(METER_UPDATES, lost_meter_updates, "updates of the program's own counters were refused")
// clang-format on

#define SW_LOSS_ID(id, ...) SW_LOSS_##id,
enum sw_loss { SW_LOSSES(SW_LOSS_ID) SW_LOSS_COUNT };

struct sw_thread_life {
    struct selfwatch_thread_info shown;
    char name[SW_THREAD_NAME_SIZE + 1];
    const struct sw_thread_life *earlier; /* with the same tid */
};

struct sw_shown_module {
    struct selfwatch_module shown;
    char build_id[2 * sizeof(((struct sw_module_head *)0)->build_id) + 1];
};

/* What is known of one recording, in every pass. */
struct sw_source {
    struct selfwatch_process shown; /* first, so that a pointer to it is one to this */
    struct selfwatch_reader *reader;
    struct sw_recording *outline;
    char *command_line;
    uint64_t last_sequence; /* of the first pass, where the second stops too */
    SW_ARRAY(struct sw_shown_module *) modules;
    SW_ARRAY(struct sw_thread_life *) threads;
    struct sw_map module_by_id, thread_by_tid, kept_stacks; /* values are pointers */
    sw_generated_names generated;
    struct sw_map generated_seen;
    uint64_t next_naming_ns;
};

/* One pass through one recording. */
struct sw_stream {
    struct selfwatch_reader *reader;
    struct sw_source *source;
    struct sw_reader *file;
    uint64_t first_size; /* without following, a growing file is read only this far */
    uint64_t sequence, time_ns;
    uint64_t losses[SW_LOSS_COUNT]; /* not yet told */
    uint64_t damaged_bytes, unknown_records, gaps;
    struct sw_stack_index stacks;
    struct selfwatch_stack stack; /* of the event being delivered */
    struct sw_counter_state *counters;
    struct sw_call_state *calls;
    struct sw_tripped_rule *rules;
    struct sw_map phases; /* the latest of each incident, plus one */
};

struct sw_listener {
    uint32_t types; /* bits */
    unsigned pass;  /* from 0 */
    selfwatch_event_callback *callback;
    void *context;
};

struct sw_queued_file {
    const char *path;
    uint64_t began_ns;
};

typedef SW_ARRAY(const struct selfwatch_event *) sw_event_list;

struct selfwatch_reader {
    char *input;
    SW_ARRAY(struct sw_listener) listeners;
    uint32_t streamed_types[2], kept_types;
    bool follows;
    selfwatch_idle_callback *idle;
    void *idle_context;

    bool has_begun, read_something;
    atomic_bool cancelled;
    int failure;
    char error[512];
    unsigned pass;
    uint32_t wanted_types; /* in this pass */
    uint64_t lost[2][SW_LOSS_COUNT];

    struct sw_listing listing; /* while the input is being listed */
    struct sw_interner paths;
    SW_ARRAY(struct sw_queued_file) queue;
    size_t next_queued;
    SW_ARRAY(struct sw_source *) sources; /* by index; NULL once freed */
    SW_ARRAY(struct sw_stream *) streams;
    struct sw_reader *scan; /* of a search through a whole file */
    unsigned trim_waits;
    struct sw_stack_cache stack_cache;

    sw_event_list kept[SW_TYPE_COUNT];
    struct sw_interner kept_texts;
    SW_ARRAY(char *) chunks;
    size_t chunk_room;

    struct sw_symbols *symbols;
    struct sw_map shown_locations;
    bool symbols_failed;
};

static inline bool sw_is_cancelled(const struct selfwatch_reader *reader)
{
    return atomic_load_explicit(&reader->cancelled, memory_order_relaxed);
}

static inline bool sw_wants(const struct sw_stream *stream, enum selfwatch_event_type type)
{
    return stream->reader->wanted_types >> type & 1;
}

#define SW_WORD_AT(words, index) \
    ((size_t)(index) < SW_COUNT_OF(words) && (words)[index] ? (words)[index] : "unknown")

/* requests.c */
/* Only the first failure is kept. */
__attribute__((format(printf, 3, 4))) void sw_library_fail(struct selfwatch_reader *reader, int failure,
                                                           const char *format, ...);
/* sw_try, which makes running out of memory the reader's failure. */
bool sw_library_try(struct selfwatch_reader *reader, void (*work)(void *), void *context);

/* passes.c */
void sw_passes_run(struct selfwatch_reader *reader);
uint64_t sw_library_now_ns(void);
/* sw_reader_next, which waits for a trim to end, and goes on after it. */
enum sw_read_result sw_library_next(struct selfwatch_reader *reader, struct sw_reader *file,
                                    struct sw_record *record);

/* stream.c */
enum sw_progress { SW_STREAM_BUSY, SW_STREAM_IDLE, SW_STREAM_OVER };
void sw_stream_open(struct sw_stream *stream);
enum sw_progress sw_stream_advance(struct sw_stream *stream, bool follows);
void sw_stream_free(struct sw_stream *stream);
/* Fills in the event's process and stack, and hands it to whoever wants it. */
void sw_deliver(struct sw_stream *stream, struct selfwatch_event event, uint32_t stack_id);

/* losses.c */
/* Counts it, to be told before the next record that makes events. */
void sw_lose(struct sw_stream *stream, enum sw_loss loss, uint64_t count);
/* The same for what a running total has grown by since `*seen`. */
void sw_lose_growth(struct sw_stream *stream, enum sw_loss loss, uint64_t *seen, uint64_t total);
void sw_tell_losses(struct sw_stream *stream);
void sw_tell_unread(struct sw_stream *stream, const char *why);

/* decode.c, counters.c and calls.c: from records to events. */
void sw_decode(struct sw_stream *stream, const struct sw_record *record);
void sw_decode_counters(struct sw_stream *stream, const struct sw_record *record);
void sw_decode_meter_names(struct sw_stream *stream, const struct sw_record *record);
void sw_decode_meters(struct sw_stream *stream, const struct sw_record *record);
/* Delivers counters that were waiting for the meters that may follow them. */
void sw_counters_flush(struct sw_stream *stream);
void sw_decode_call_targets(struct sw_stream *stream, const struct sw_record *record);
void sw_decode_calls(struct sw_stream *stream, const struct sw_record *record);
/* Delivers the entries that nothing closed. */
void sw_calls_finish(struct sw_stream *stream);
void sw_calls_free(struct sw_call_state *calls);

/* source.c */
struct sw_source *sw_source_new(struct selfwatch_reader *reader, const char *path);
/* For each record of the first pass. */
void sw_source_take(struct sw_source *source, const struct sw_record *record);
void sw_source_free(struct sw_source *source);

/* kept.c */
void sw_keep(struct sw_source *source, const struct selfwatch_event *event);
/* Zeroed, and freed with the reader. */
void *sw_keep_bytes(struct selfwatch_reader *reader, size_t size);
void sw_kept_free(struct selfwatch_reader *reader);
