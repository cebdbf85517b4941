/* Finds the input's recordings, and takes each pass through them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/abi/run.h"
#include "analyzers/library/library.h"

#define SECOND_NS 1000000000ULL
#define NAP_NS 50000000L
#define MAX_TRIM_WAITS 200
#define LISTING_GAP_NS (SECOND_NS / 5)
/* A program that was started a moment ago has yet to make its directory. */
#define WAIT_FOR_INPUT_NS (3 * SECOND_NS)
/* No recording is being written between a process's two programs, or in the first interval of an orphan. */
#define QUIET_BEYOND_INTERVAL_NS (SECOND_NS / 2)
#define MAX_QUIET_NS (10 * SECOND_NS)

struct search {
    char folder[PATH_MAX]; /* that holds the recordings; empty for a single file */
    int error;
    bool is_output_directory;
    uint64_t began_ns, next_listing_ns;
    uint64_t active_ns, interval_ns; /* when a recording was last seen to be written */
};

uint64_t sw_library_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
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
    struct sw_record record;
    struct sw_reader *file = sw_reader_open(path);
    if (!file)
        sw_out_of_memory();
    enum sw_read_result result = sw_reader_next(file, &record);
    bool is_known = result == SW_READ_RECORD && record.kind == SW_RECORD_PROCESS;
    uint64_t began_ns = is_known ? ((const struct sw_process_head *)record.head)->realtime_ns : UINT64_MAX;
    sw_reader_close(file);
    return began_ns;
}

static void enqueue(struct selfwatch_reader *reader, struct search *search, const char *path)
{
    size_t number = sw_intern(&reader->paths, path, strlen(path));
    if (number < reader->queue.count)
        return;
    struct sw_queued_file file = {reader->paths.keys.items[number].bytes,
                                  *search->folder ? start_of(path) : 0};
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

/* An output directory, or any other that holds recordings. */
static DIR *open_folder(const char *input, struct search *search)
{
    int length = (int)strnlen(input, PATH_MAX);
    while (length && input[length - 1] == '/')
        length--;
    snprintf(search->folder, sizeof search->folder, "%.*s/" SW_RECORDINGS_FOLDER "/", length, input);
    DIR *listing = opendir(search->folder);
    search->is_output_directory = listing != NULL;
    if (listing || (errno != ENOENT && errno != ENOTDIR))
        return listing;
    snprintf(search->folder, sizeof search->folder, "%.*s/", length, input);
    return opendir(search->folder);
}

static void find_recordings(struct selfwatch_reader *reader, struct search *search)
{
    struct stat status;
    search->error = stat(reader->input, &status) == 0 ? 0 : errno;
    if (!search->error && !S_ISDIR(status.st_mode))
        enqueue(reader, search, reader->input);
    else if (!search->error && !(reader->listing = open_folder(reader->input, search)))
        search->error = errno;
    if (search->error == ENOMEM)
        sw_out_of_memory();
    if (!reader->listing)
        return;
    for (const struct dirent *entry; !sw_is_cancelled(reader) && (entry = readdir(reader->listing));) {
        const char *dot = strrchr(entry->d_name, '.');
        char path[PATH_MAX + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s%s", search->folder, entry->d_name);
        if (dot && strcmp(dot, SW_RECORDING_SUFFIX) == 0)
            enqueue(reader, search, path);
    }
    closedir(reader->listing);
    reader->listing = NULL;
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
    return *search->folder && search->active_ns && listed_ns < search->active_ns + quiet_ns;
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
