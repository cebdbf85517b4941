/* Finds the input's recordings, and takes each pass through them. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "analyzers/library/library.h"

#define NAP_NS 50000000L
#define MAX_TRIM_WAITS 200
#define LISTING_GAP_NS (SW_SECOND_NS / 5)
/* A program that was started a moment ago has yet to make its directory. */
#define WAIT_FOR_INPUT_NS (3 * SW_SECOND_NS)
/* No recording is being written between a process's two programs, or in the first interval of an orphan. */
#define QUIET_BEYOND_INTERVAL_NS (SW_SECOND_NS / 2)
#define MAX_QUIET_NS (10 * SW_SECOND_NS)

struct search {
    int error;
    bool is_directory, is_output_directory;
    uint64_t began_ns, next_listing_ns;
    uint64_t active_ns, interval_ns; /* when a recording was last seen to be written */
};

uint64_t sw_library_now_ns(void)
{
    return sw_clock_read_ns(CLOCK_BOOTTIME);
}

static void nap(void)
{
    nanosleep(&(struct timespec){0, NAP_NS}, NULL);
}

enum sw_read_result sw_library_next(struct selfwatch_reader *reader, struct sw_reader *file,
                                    struct sw_record *record)
{
    while (!sw_is_cancelled(reader)) {
        enum sw_read_result result = sw_reader_next(file, record);
        const struct sw_read_status *status = sw_reader_status(file);
        if (result == SW_READ_REFUSED && status->error == ENOMEM)
            sw_out_of_memory();
        if (result == SW_READ_TRIMMED)
            continue;
        if (result != SW_READ_NOT_YET || !status->trimming) {
            reader->trim_waits = 0;
            return result;
        }
        if (reader->trim_waits == MAX_TRIM_WAITS) /* the writer has been stopped */
            break;
        reader->trim_waits++;
        nap();
    }
    return SW_READ_NOT_YET;
}

/* By the wall clock; the latest time of all if that is not known. */
static uint64_t start_of(const char *path)
{
    struct sw_process_head head = sw_read_process_head(sw_reader_open(path));
    return head.pid ? head.realtime_ns : UINT64_MAX;
}

static void enqueue(struct selfwatch_reader *reader, struct search *search, const char *path)
{
    size_t number = sw_intern(&reader->paths, path, strlen(path));
    if (number < reader->queue.count)
        return;
    struct sw_queued_file file = {reader->paths.keys.items[number].bytes,
                                  search->is_directory ? start_of(path) : 0};
    *SW_PUSH(&reader->queue) = file;
    struct stat status;
    if (reader->follows && stat(path, &status) == 0 && status.st_mtime >= time(NULL) - 2)
        search->active_ns = sw_library_now_ns();
}

static int earliest_first(const void *left, const void *right)
{
    const struct sw_queued_file *a = left;
    const struct sw_queued_file *b = right;
    return a->began_ns != b->began_ns ? SW_COMPARE(a->began_ns, b->began_ns) : strcmp(a->path, b->path);
}

static void find_recordings(struct selfwatch_reader *reader, struct search *search)
{
    struct stat status;
    search->error = stat(reader->input, &status) == 0 ? 0 : errno;
    if (!search->error && !S_ISDIR(status.st_mode))
        enqueue(reader, search, reader->input);
    else if (!search->error)
        search->error = -sw_list_run(&reader->listing, reader->input);
    if (search->error == ENOMEM)
        sw_out_of_memory();
    search->is_directory |= reader->listing.folder != NULL;
    if (reader->listing.folder)
        search->is_output_directory = reader->listing.is_output_directory;
    for (size_t i = 0; i < reader->listing.names.count && !sw_is_cancelled(reader); i++) {
        char path[PATH_MAX + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s%s", reader->listing.folder, reader->listing.names.items[i]);
        enqueue(reader, search, path);
    }
    sw_listing_free(&reader->listing);
    if (reader->next_queued < reader->queue.count)
        sw_sort(reader->queue.items + reader->next_queued, reader->queue.count - reader->next_queued,
                sizeof *reader->queue.items, earliest_first);
}

static void open_stream(struct selfwatch_reader *reader, struct sw_source *source)
{
    struct sw_stream **place = SW_PUSH(&reader->streams);
    *place = sw_alloc(1, sizeof **place);
    **place = (struct sw_stream){.reader = reader, .source = source};
    sw_stream_open(*place);
}

static void close_stream(struct selfwatch_reader *reader, size_t index)
{
    struct sw_stream **place = &reader->streams.items[index];
    struct sw_source *source = (*place)->source;
    sw_stream_free(*place);
    *place = reader->streams.items[--reader->streams.count];
    if (!reader->kept_types && !reader->streamed_types[1]) {
        reader->sources.items[source->shown.index] = NULL;
        sw_source_free(source);
    }
}

/* Returns whether it may have more to give at once. */
static bool give_turn(struct selfwatch_reader *reader, struct search *search, size_t index)
{
    struct sw_stream *stream = reader->streams.items[index];
    enum sw_progress progress = sw_stream_advance(stream, reader->follows);
    search->interval_ns = MAX(search->interval_ns, stream->source->shown.interval_ns);
    if (progress == SW_STREAM_OVER)
        close_stream(reader, index);
    else
        search->active_ns = sw_library_now_ns();
    return progress == SW_STREAM_BUSY;
}

/* Half of the descriptors are left to the program, and to files of symbols. */
static size_t max_streams(void)
{
    long limit = sysconf(_SC_OPEN_MAX);
    return limit >= 2 ? (size_t)limit / 2 : 1;
}

static bool take_turns(struct selfwatch_reader *reader, struct search *search)
{
    bool busy = false;
    for (size_t i = reader->streams.count; i-- > 0 && !sw_is_cancelled(reader);)
        busy |= give_turn(reader, search, i);
    while (reader->next_queued < reader->queue.count && reader->streams.count < max_streams() &&
           !sw_is_cancelled(reader)) {
        open_stream(reader, sw_source_new(reader, reader->queue.items[reader->next_queued++].path));
        busy |= give_turn(reader, search, reader->streams.count - 1);
    }
    return busy;
}

static bool may_get_more(const struct selfwatch_reader *reader, const struct search *search,
                         uint64_t listed_ns)
{
    if (!reader->follows)
        return false;
    if (reader->streams.count)
        return true;
    if (!reader->queue.count)
        return search->is_output_directory || listed_ns < search->began_ns + WAIT_FOR_INPUT_NS;
    uint64_t quiet_ns = MIN(search->interval_ns, MAX_QUIET_NS) + QUIET_BEYOND_INTERVAL_NS;
    return search->is_directory && search->active_ns && listed_ns < search->active_ns + quiet_ns;
}

static void explain_nothing(struct selfwatch_reader *reader, const struct search *search)
{
    char text[96];
    if (search->error)
        sw_library_fail(reader, SELFWATCH_READER_UNREADABLE, "cannot read %.300s: %s", reader->input,
                        strerror_r(search->error, text, sizeof text));
    else
        sw_library_fail(reader, SELFWATCH_READER_UNREADABLE, "%.300s holds no recording that can be read",
                        reader->input);
}

static void take_first_pass(struct selfwatch_reader *reader)
{
    struct search search = {.began_ns = sw_library_now_ns()};
    for (uint64_t listed_ns = 0; !sw_is_cancelled(reader);) {
        uint64_t now = sw_library_now_ns();
        if (now >= search.next_listing_ns) {
            find_recordings(reader, &search);
            listed_ns = now;
            search.next_listing_ns = now + MAX(LISTING_GAP_NS, 10 * (sw_library_now_ns() - now));
        }
        if (take_turns(reader, &search))
            continue;
        if (sw_is_cancelled(reader) || !may_get_more(reader, &search, listed_ns))
            break;
        if (reader->idle && reader->idle(reader->idle_context))
            selfwatch_reader_cancel(reader);
        else
            nap();
    }
    if (!reader->read_something && !sw_is_cancelled(reader))
        explain_nothing(reader, &search);
}

void sw_passes_run(struct selfwatch_reader *reader)
{
    reader->wanted_types = reader->streamed_types[0] | reader->kept_types;
    take_first_pass(reader);
    if (!reader->streamed_types[1] || reader->failure)
        return;
    reader->pass = 1;
    reader->wanted_types = reader->streamed_types[1];
    for (size_t i = 0; i < reader->sources.count && !sw_is_cancelled(reader); i++) {
        open_stream(reader, reader->sources.items[i]);
        sw_stream_advance(reader->streams.items[0], false);
        close_stream(reader, 0);
    }
}
