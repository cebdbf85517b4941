#include "analyzers/read/reader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyzers/base/files.h"
#include "analyzers/base/memory.h"

#define FIRST_RECORD sizeof(struct sw_file_header)
#define MIN_WINDOW (64U << 10)
/* A writer locks its file just after creating it, so a new empty file says nothing about the writer. */
#define EMPTY_GRACE_SECONDS 5

#define HEAD_MEMBER(id, name, head, ...) struct head name;
union any_head {
    SW_RECORDS(HEAD_MEMBER)
};

/* Progress through one generation of the file. */
struct pass {
    uint64_t position;
    uint64_t window_start;
    size_t window_size;
    bool window_is_last;   /* the window reaches the end of a file that will not grow */
    bool in_damage;        /* bytes have been skipped since the last whole record */
    uint64_t cut_from;     /* where an unfinished record began since the last whole one, or 0 */
    uint64_t wasted_bytes; /* checksummed in vain */
};

struct sw_reader {
    int fd;
    bool has_header;
    uint32_t generation;
    uint64_t sequence;
    struct pass pass;
    uint8_t *window;
    size_t window_capacity;
    union any_head head;
    struct sw_read_status status;
};

/* GO_ON lets the next step run; any other result is passed to the caller. */
#define GO_ON SW_READ_RECORD

__attribute__((format(printf, 2, 3))) static enum sw_read_result refuse(struct sw_reader *reader,
                                                                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->status.refusal, sizeof reader->status.refusal, format, arguments);
    va_end(arguments);
    return SW_READ_REFUSED;
}

static enum sw_read_result refuse_for(struct sw_reader *reader, int error)
{
    char text[96];
    reader->status.error = error;
    if (error == EINVAL)
        return refuse(reader, "not a regular file");
    return refuse(reader, "cannot be read: %s", strerror_r(error, text, sizeof text));
}

static void start_pass(struct sw_reader *reader)
{
    reader->pass = (struct pass){.position = FIRST_RECORD};
    reader->status.damaged_bytes = 0;
    reader->status.cut_bytes = 0;
}

static struct sw_reader *new_reader(int fd, int error)
{
    struct sw_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        if (fd >= 0)
            close(fd); /* sw_try would leave it open */
        sw_out_of_memory();
    }
    reader->fd = fd;
    start_pass(reader);
    if (error)
        refuse_for(reader, error);
    return reader;
}

struct sw_reader *sw_reader_open(const char *path)
{
    int fd = sw_open_regular(path);
    return new_reader(fd, fd < 0 ? -fd : 0);
}

struct sw_reader *sw_reader_adopt(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return new_reader(fd, errno);
    return new_reader(fd, S_ISREG(status.st_mode) ? 0 : EINVAL);
}

void sw_reader_close(struct sw_reader *reader)
{
    if (!reader)
        return;
    if (reader->fd >= 0)
        close(reader->fd);
    free(reader->window);
    free(reader);
}

void sw_reader_rewind(struct sw_reader *reader)
{
    start_pass(reader);
    reader->sequence = 0;
    reader->status.records = 0;
    reader->status.unknown_records = 0;
}

const struct sw_read_status *sw_reader_status(const struct sw_reader *reader)
{
    return &reader->status;
}

int sw_reader_file(const struct sw_reader *reader)
{
    return reader->fd;
}

static ssize_t read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));
        if (got == 0)
            break;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return -1;
    }
    return (ssize_t)done;
}

/* That the writer has gone holds only for bytes read after this check. */
static void look_for_writer(struct sw_reader *reader)
{
    if (flock(reader->fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return;
    flock(reader->fd, LOCK_UN);
    reader->status.writer_gone = true;
}

static bool is_new_and_empty(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_size == 0 &&
           labs(time(NULL) - status.st_mtime) <= EMPTY_GRACE_SECONDS;
}

static enum sw_read_result read_file_header(struct sw_reader *reader)
{
    if (is_new_and_empty(reader->fd))
        return SW_READ_NOT_YET;
    look_for_writer(reader);
    struct sw_file_header header;
    ssize_t got = read_at(reader->fd, &header, sizeof header, 0);
    if (got < 0)
        return refuse_for(reader, errno);
    size_t size = (size_t)got;
    if (memcmp(header.magic, SW_RECORDING_MAGIC, size < sizeof header.magic ? size : sizeof header.magic) !=
        0)
        return refuse(reader, "not a selfwatch recording");
    if (size < sizeof header && !reader->status.writer_gone)
        return SW_READ_NOT_YET;
    if (size < sizeof header)
        return refuse(reader, size ? "cut short before its first record" : "empty");
    if (header.format > SW_RECORDING_FORMAT)
        return refuse(reader, "in format %u, which needs a newer selfwatch (this one reads format %u)",
                      header.format, SW_RECORDING_FORMAT);
    reader->has_header = true;
    reader->generation = header.generation;
    return GO_ON;
}

/* Bytes just read are good only if no trim began before the read ended. */
static enum sw_read_result check_generation(struct sw_reader *reader)
{
    struct sw_file_header header = {.generation = reader->generation};
    if (read_at(reader->fd, &header, sizeof header, 0) < 0)
        return refuse_for(reader, errno);
    reader->status.trimming = header.generation % 2 == 1 && !reader->status.writer_gone;
    if (reader->status.trimming)
        return SW_READ_NOT_YET;
    if (header.generation == reader->generation)
        return GO_ON;
    reader->generation = header.generation;
    start_pass(reader);
    return SW_READ_TRIMMED;
}

/* Reads afresh from the position, since a writer may take back a record that it could not finish. The window
 * is half as large again as the need, so no byte is read more than a few times. */
static enum sw_read_result fill_window(struct sw_reader *reader, size_t need)
{
    struct pass *pass = &reader->pass;
    size_t capacity = need + need / 2 > MIN_WINDOW ? need + need / 2 : MIN_WINDOW;
    pass->window_start = pass->position;
    pass->window_size = 0;
    if (capacity > reader->window_capacity) {
        free(reader->window);
        reader->window = NULL;
        reader->window_capacity = 0;
        reader->window = sw_resize(NULL, capacity, 1);
        reader->window_capacity = capacity;
    }
    ssize_t got = read_at(reader->fd, reader->window, capacity, pass->position);
    if (got < 0)
        return refuse_for(reader, errno);
    enum sw_read_result result = check_generation(reader);
    if (result == GO_ON) {
        pass->window_size = (size_t)got;
        pass->window_is_last = reader->status.writer_gone && pass->window_size < capacity;
    }
    return result;
}

static size_t bytes_ahead(const struct sw_reader *reader)
{
    return reader->pass.window_start + reader->pass.window_size - reader->pass.position;
}

static const uint8_t *at_position(const struct sw_reader *reader)
{
    return reader->window + (reader->pass.position - reader->pass.window_start);
}

static bool has(const struct sw_reader *reader, size_t size)
{
    return reader->pass.window_size && bytes_ahead(reader) >= size;
}

/* Brings `size` bytes at the position into the window. SW_READ_END means that they will never be there. */
static enum sw_read_result fetch(struct sw_reader *reader, size_t size)
{
    if (has(reader, size))
        return GO_ON;
    if (reader->pass.window_is_last)
        return SW_READ_END;
    if (!reader->status.writer_gone)
        look_for_writer(reader);
    enum sw_read_result result = fill_window(reader, size);
    if (result != GO_ON || has(reader, size))
        return result;
    return reader->status.writer_gone ? SW_READ_END : SW_READ_NOT_YET;
}

/* False headers could each claim the largest size. Bounding the work lost to them keeps the time linear. */
static bool can_afford(const struct pass *pass, uint32_t size)
{
    return !pass->in_damage || pass->wasted_bytes + size <= 4 * (pass->position + SW_RECORD_MAX_SIZE);
}

/* Moves to the next place where a header could begin. A whole header must be in the window. */
static void skip_damage(struct sw_reader *reader)
{
    const uint8_t *from = at_position(reader) + offsetof(struct sw_record_header, mark) + 1;
    size_t places = bytes_ahead(reader) - sizeof(struct sw_record_header);
    const uint8_t *found = memchr(from, SW_RECORD_MARK & 0xff, places);
    size_t skipped = 1 + (found ? (size_t)(found - from) : places);
    reader->pass.position += skipped;
    reader->pass.in_damage = true;
    reader->status.damaged_bytes += skipped;
}

/* Bytes after the last whole record count as cut off if an unfinished record begins there, else as damaged.
 */
static enum sw_read_result finish(struct sw_reader *reader)
{
    struct pass *pass = &reader->pass;
    uint64_t end = pass->window_start + pass->window_size;
    if (!pass->in_damage)
        pass->cut_from = pass->position;
    reader->status.damaged_bytes += end - pass->position;
    if (pass->cut_from) {
        reader->status.cut_bytes += end - pass->cut_from;
        reader->status.damaged_bytes -= end - pass->cut_from;
    }
    pass->position = end;
    pass->cut_from = 0;
    return SW_READ_END;
}

/* The record's bytes must be in the window. */
static bool is_whole(struct sw_reader *reader, const struct sw_record_header *header)
{
    const size_t own = sizeof header->checksum;
    if (header->checksum == sw_checksum(0, at_position(reader) + own, header->size - own))
        return true;
    reader->pass.wasted_bytes += header->size;
    return false;
}

/* Fetching a record may read its header again, and find that the writer has taken it back. */
static bool is_still_ahead(const struct sw_reader *reader, const struct sw_record_header *header)
{
    return has(reader, sizeof *header) && memcmp(at_position(reader), header, sizeof *header) == 0;
}

/* Leaves the position at the next whole record. */
static enum sw_read_result find_record(struct sw_reader *reader, struct sw_record_header *header)
{
    struct pass *pass = &reader->pass;
    while (reader->status.damaged_bytes <= SW_READ_MAX_DAMAGE) {
        enum sw_read_result result = fetch(reader, sizeof *header);
        if (result != GO_ON)
            return result == SW_READ_END ? finish(reader) : result;
        memcpy(header, at_position(reader), sizeof *header);
        if (sw_record_is_plausible(header) && can_afford(pass, header->size)) {
            result = fetch(reader, header->size);
            if (result == SW_READ_TRIMMED || result == SW_READ_REFUSED)
                return result;
            if (!is_still_ahead(reader, header))
                continue;
            if (result == SW_READ_NOT_YET || (result == GO_ON && is_whole(reader, header)))
                return result;
            if (result == SW_READ_END && !pass->cut_from)
                pass->cut_from = pass->position;
        }
        skip_damage(reader);
    }
    return refuse(reader, "more than %u MiB of it is damaged, so the rest was not read",
                  SW_READ_MAX_DAMAGE >> 20);
}

static void present(struct sw_reader *reader, const struct sw_record_header *header, const uint8_t *body,
                    struct sw_record *record)
{
    sw_copy_extended(&reader->head, sw_records[header->kind].head_size, body, header->head_size);
    *record = (struct sw_record){.kind = header->kind,
                                 .incident = header->incident,
                                 .sequence = header->sequence,
                                 .time_ns = header->time_ns,
                                 .head = &reader->head,
                                 .row_count = header->rows,
                                 .stored_rows = body + header->head_size,
                                 .stored_row_size = header->row_size,
                                 .offset = reader->pass.position - header->size,
                                 .stored_size = header->size,
                                 .generation = reader->generation};
    reader->status.records++;
}

enum sw_read_result sw_reader_next(struct sw_reader *reader, struct sw_record *record)
{
    if (reader->status.refusal[0])
        return SW_READ_REFUSED;
    enum sw_read_result result = reader->has_header ? GO_ON : read_file_header(reader);
    struct sw_record_header header = {0};
    while (result == GO_ON && (result = find_record(reader, &header)) == GO_ON) {
        const uint8_t *body = at_position(reader) + sizeof header;
        reader->pass.position += header.size;
        reader->pass.in_damage = false;
        reader->pass.cut_from = 0;
        if (header.sequence <= reader->sequence)
            continue;
        reader->sequence = header.sequence;
        if (header.kind < SW_RECORD_COUNT) {
            present(reader, &header, body, record);
            return SW_READ_RECORD;
        }
        reader->status.unknown_records++;
    }
    if (result == SW_READ_NOT_YET)
        reader->pass.window_size = 0;
    return result;
}
