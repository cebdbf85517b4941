/* A recording, through the reader, the model, symbols, every diagnosis and the summary, and through the
 * public library. Whatever it holds, the reports must be text, and the library must stream what it buffers.
 * The working directory is scratch space, and its symbols/ holds the only modules that may be opened. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/abi/records.h"
#include "analyzers/base/memory.h"
#include "analyzers/library/selfwatch-reader.h"
#include "analyzers/report/reporter.h"
#include "injector/events/printer.h"
#include "tests/fuzz/fuzz.h"

#define FIRST_RECORD sizeof(struct sw_file_header)
#define HEADER sizeof(struct sw_record_header)
#define MAX_RECORDS 4096

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
int open_anywhere(const char *path) __asm__("__real_sw_open_regular");
int open_in_scratch(const char *path) __asm__("__wrap_sw_open_regular");

int open_in_scratch(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *inside = sw_format("symbols/%s", slash ? slash + 1 : path);
    int fd = open_anywhere(inside);
    free(inside);
    return fd;
}

/* Record i spans from starts[i] to starts[i + 1]. */
struct records {
    size_t count, starts[MAX_RECORDS + 1];
};

static struct records find_records(const uint8_t *data, size_t size)
{
    struct records found = {.starts = {FIRST_RECORD}};
    for (size_t at = FIRST_RECORD; at + HEADER <= size && found.count < MAX_RECORDS;) {
        struct sw_record_header header;
        memcpy(&header, data + at, HEADER);
        if (header.size < HEADER || header.size > size - at)
            break;
        found.starts[++found.count] = at += header.size;
    }
    return found;
}

static void repair_frames(uint8_t *data, size_t size)
{
    struct records records = find_records(data, size);
    for (size_t i = 0; i < records.count; i++) {
        uint8_t *record = data + records.starts[i];
        struct sw_record_header header;
        memcpy(&header, record, HEADER);
        size_t body = header.size - HEADER;
        if (header.row_size && header.head_size <= body &&
            header.rows > (body - header.head_size) / header.row_size)
            header.rows = (uint32_t)((body - header.head_size) / header.row_size);
        header.sequence = i + 1;
        memcpy(record, &header, HEADER);
        const size_t own = sizeof header.checksum;
        header.checksum = sw_checksum(0, record + own, header.size - own);
        memcpy(record, &header, HEADER);
    }
}

/* Every kind is as likely as another, however few records it has. */
static size_t pick_record(const uint8_t *data, const struct records *records, unsigned *seed)
{
    size_t first = (size_t)rand_r(seed) % records->count;
    int kind = rand_r(seed) % SW_RECORD_COUNT;
    for (size_t step = 0; step < records->count; step++) {
        size_t i = (first + step) % records->count;
        if (data[records->starts[i] + offsetof(struct sw_record_header, kind)] == kind)
            return i;
    }
    return first;
}

static void plant_extreme(uint8_t *fields, size_t size, unsigned *seed)
{
    /* As integers, and as the doubles NaN, infinity, the largest, the least and -1. */
    static const uint64_t extremes[] = {0,
                                        1,
                                        UINT32_MAX,
                                        INT64_MAX,
                                        1ULL << 63,
                                        UINT64_MAX,
                                        0x7ffULL << 52,
                                        (0x7ffULL << 52) - 1,
                                        0xbffULL << 52};
    size_t width = rand_r(seed) % 4 ? 8 : 4;
    memcpy(fields + (size_t)rand_r(seed) % (size / width) * width,
           &extremes[(size_t)rand_r(seed) % SW_COUNT_OF(extremes)], width);
}

static size_t mutate_record(uint8_t *data, size_t size, size_t max_size, const struct records *records,
                            unsigned *seed)
{
    size_t index = pick_record(data, records, seed);
    size_t start = records->starts[index], end = records->starts[index + 1], length = end - start;
    const size_t kept = offsetof(struct sw_record_header, kind), time = HEADER - sizeof(uint64_t);
    switch (rand_r(seed) % 8) {
    case 0: /* drop it */
        memmove(data + start, data + end, size - end);
        return size - length;
    case 1: /* repeat it */
        if (size + length > max_size)
            return size;
        memmove(data + end, data + start, size - start);
        return size + length;
    case 2:
        LLVMFuzzerMutate(data + start + kept, HEADER - kept, HEADER - kept);
        return size;
    case 3:
    case 4:
        LLVMFuzzerMutate(data + start + time, length - time, length - time);
        return size;
    default:
        plant_extreme(data + start + time, length - time, seed);
        return size;
    }
}

/* Most mutations keep the frames whole, to reach what lies behind them. The rest are damage. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (rand_r(&seed) % 16 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    for (int left = 1 + rand_r(&seed) % 4; left > 0; left--) {
        struct records records = find_records(data, size);
        if (!records.count)
            return LLVMFuzzerMutate(data, size, max_size);
        size = mutate_record(data, size, max_size, &records, &seed);
    }
    repair_frames(data, size);
    return size;
}

static void require_text(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        REQUIRE((uint8_t)text[i] >= ' ' || text[i] == '\n' || text[i] == '\t');
    REQUIRE(mbstowcs(NULL, text, 0) != (size_t)-1);
}

static void check_line(void *context, enum sw_line_kind kind, const char *line)
{
    (void)context, (void)kind;
    REQUIRE(!strchr(line, '\n'));
    require_text(line, strlen(line));
}

static bool is_of_type(const char *path, const char *suffix)
{
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, suffix) == 0;
}

static void check_file(const char *path, size_t size)
{
    static const char *const texts[] = {".txt", ".json", ".folded", ".svg",
                                        ".dot", ".heap", ".diff",   ".html"};
    char *text = sw_alloc(size + 1, 1);
    int fd = open(path, O_RDONLY);
    REQUIRE(read(fd, text, size) == (ssize_t)size);
    close(fd);
    for (size_t i = 0; i < SW_COUNT_OF(texts); i++)
        if (is_of_type(path, texts[i]))
            require_text(text, size);
    if (is_of_type(path, ".json")) {
        json_t *parsed = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
        REQUIRE(parsed);
        json_decref(parsed);
    }
    free(text);
}

static int check_and_remove(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)place;
    if (type == FTW_F)
        check_file(path, (size_t)status->st_size);
    return remove(path);
}

/* The line that `selfwatch events` would print; empty if it is too long to stay in the buffer. */
static const char *line_of(const struct selfwatch_event *event)
{
    static struct sw_printer printer = {.stacks = SW_STACKS_LINES, .out.error = EPIPE};
    if (event->type == SELFWATCH_EVENT_PROCESS)
        memset(printer.recent, 0, sizeof printer.recent);
    printer.out.size = 0;
    sw_print_event(&printer, event);
    sw_out_bytes(&printer.out, "", 1);
    return strncmp(printer.out.bytes, "{\"type\":", strlen("{\"type\":")) == 0 ? printer.out.bytes : "";
}

static int add_to_checksum(const struct selfwatch_event *event, void *context)
{
    uint32_t *checksum = context;
    const char *line = line_of(event);
    *checksum = sw_checksum(*checksum, line, strlen(line));
    selfwatch_reader_thread(event->process, event->tid, event->time_ns);
    return 0;
}

static void check_library(const char *run)
{
    uint32_t streamed = 0, streamed_again = 0, buffered = 0;
    struct selfwatch_reader *reader = selfwatch_reader_open(run);
    const enum selfwatch_event_type types[] = {SELFWATCH_EVENT_ALL, SELFWATCH_EVENT_CALL_ENTRY,
                                               SELFWATCH_EVENT_CALL_EXIT};
    for (size_t i = 0; i < SW_COUNT_OF(types); i++) {
        selfwatch_reader_on(reader, types[i], add_to_checksum, &streamed);
        selfwatch_reader_on_second_pass(reader, types[i], add_to_checksum, &streamed_again);
        selfwatch_reader_keep(reader, types[i]);
    }
    int result = selfwatch_reader_process(reader);
    REQUIRE(result == SELFWATCH_READER_OK || result == SELFWATCH_READER_UNREADABLE);
    const struct selfwatch_event *event;
    for (size_t i = 0; (event = selfwatch_reader_event(reader, SELFWATCH_EVENT_ALL, i)); i++) {
        add_to_checksum(event, &buffered);
        const char *line = line_of(event);
        json_t *parsed = json_loads(line, JSON_DECODE_INT_AS_REAL, NULL);
        REQUIRE(parsed || !*line);
        json_decref(parsed);
    }
    REQUIRE(streamed == buffered && (result || streamed_again == buffered));
    selfwatch_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    REQUIRE(setlocale(LC_CTYPE, "C.UTF-8"));
    char run[] = "run-XXXXXX";
    REQUIRE(mkdtemp(run));
    int directory = open(run, O_PATH);
    REQUIRE(mkdirat(directory, SW_RECORDINGS_FOLDER, 0700) == 0);
    int file = openat(directory, SW_RECORDINGS_FOLDER "/fuzz-1.swr", O_WRONLY | O_CREAT, 0600);
    REQUIRE(write(file, data, size) == (ssize_t)size);
    close(file);
    close(directory);

    check_library(run);
    struct sw_reporter *reporter;
    REQUIRE(sw_reporter_open(run, check_line, NULL, &reporter) == 0);
    sw_reporter_finish(reporter);
    sw_reporter_close(reporter);
    REQUIRE(nftw(run, check_and_remove, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return 0;
}
