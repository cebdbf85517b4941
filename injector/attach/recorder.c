#include "injector/attach/recorder.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "agent/core/base/text.h"
#include "agent/watch/inspect/host.h"
#include "analyzers/base/map.h"
#include "injector/attach/target.h"

#define BATCH 256

static struct {
    FILE *file;
    int error;
    uint64_t sequence;
    struct sw_interner stacks;
    SW_ARRAY(struct sw_sample_row) samples[SW_EVENT_COUNT];
} recorder;

static void put(const void *bytes, size_t size)
{
    if (!recorder.error && fwrite(bytes, 1, size, recorder.file) != size)
        recorder.error = errno;
}

void sw_record(enum sw_record_kind kind, uint32_t incident, const void *head, const void *rows, size_t count)
{
    const struct sw_record_info *info = &sw_records[kind];
    size_t row_bytes = count * info->row_size;
    size_t size = (sizeof(struct sw_record_header) + info->head_size + row_bytes + 7) & ~(size_t)7;
    SW_AUTO_FREE struct sw_record_header *record = sw_alloc(1, size);
    *record = (struct sw_record_header){.size = (uint32_t)size,
                                        .mark = SW_RECORD_MARK,
                                        .kind = (uint16_t)kind,
                                        .head_size = info->head_size,
                                        .row_size = info->row_size,
                                        .rows = (uint32_t)count,
                                        .incident = incident,
                                        .sequence = ++recorder.sequence,
                                        .time_ns = sw_now()};
    if (head)
        memcpy(record + 1, head, info->head_size);
    if (count)
        memcpy((char *)(record + 1) + info->head_size, rows, row_bytes);
    record->checksum = sw_checksum(0, &record->size, size - sizeof record->checksum);
    put(record, size);
}

void sw_record_note(enum sw_note_kind kind, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    SW_AUTO_FREE char *text = sw_vformat(format, values);
    va_end(values);
    sw_record(SW_RECORD_NOTE, 0, &(struct sw_note_head){.kind = kind}, text, strlen(text) + 1);
}

static void flush_samples(enum sw_event event)
{
    if (recorder.samples[event].count)
        sw_record(SW_RECORD_SAMPLES, 0, &(struct sw_samples_head){.event = event},
                  recorder.samples[event].items, recorder.samples[event].count);
    recorder.samples[event].count = 0;
}

void sw_record_sample(enum sw_event event, struct sw_sample_row row)
{
    *SW_PUSH(&recorder.samples[event]) = row;
    if (recorder.samples[event].count == BATCH)
        flush_samples(event);
}

uint32_t sw_record_stack(const struct sw_backtrace *trace)
{
    if (!trace->count)
        return 0;
    uint64_t key[1 + SW_STACK_MAX_FRAMES] = {trace->flags};
    memcpy(key + 1, trace->frames, trace->count * sizeof *key);
    size_t known = recorder.stacks.keys.count;
    size_t index = sw_intern(&recorder.stacks, key, (1 + trace->count) * sizeof *key);
    struct sw_stack_head head = {(uint32_t)index + 1, trace->flags};
    if (index == known)
        sw_record(SW_RECORD_STACK, 0, &head, trace->frames, trace->count);
    return head.id;
}

static void record_process(const char *program, uint32_t flags)
{
    static char text[64 * SW_KIB];
    char status[1024], link[64], executable[PATH_MAX] = "", host[HOST_NAME_MAX + 1] = "";
    sw_put_text(link, sizeof link, "task/%d/exe", sw_target.reader);
    if (readlinkat(sw_proc_directory, link, executable, sizeof executable - 1) < 0)
        executable[0] = '\0';
    gethostname(host, sizeof host - 1);
    char *end = stpcpy(stpcpy(stpcpy(text, program) + 1, executable) + 1, host) + 1;
    long length = sw_proc_read_task(sw_target.reader, "cmdline", end, (size_t)(text + sizeof text - end));
    if (length > 0)
        end += length + (end[length - 1] != '\0');
    sw_proc_read_task(sw_target.reader, "status", status, sizeof status);
    struct sw_process_head head = {.pid = (uint32_t)sw_target.pid,
                                   .parent_pid = (uint32_t)sw_number_after(status, "\nPPid:", 0),
                                   .uid = (uint32_t)sw_number_after(status, "\nUid:", 0),
                                   .flags = SW_PROCESS_ROOT | SW_PROCESS_ATTACHED | flags,
                                   .realtime_ns = sw_clock(CLOCK_REALTIME),
                                   .interval_ns = SW_SECOND};
    sw_record(SW_RECORD_PROCESS, 0, &head, text, (size_t)(end - text));
}

void sw_recorder_begin(int fd, const char *program, uint32_t flags)
{
    flock(fd, LOCK_EX);
    recorder.file = fdopen(fd, "w");
    recorder.error = recorder.file ? 0 : errno;
    struct sw_file_header header = {.format = SW_RECORDING_FORMAT};
    memcpy(header.magic, SW_RECORDING_MAGIC, sizeof header.magic);
    put(&header, sizeof header);
    record_process(program, flags);
}

void sw_recorder_flush(void)
{
    if (!recorder.error && fflush(recorder.file) != 0)
        recorder.error = errno;
}

int sw_recorder_end(void)
{
    for (enum sw_event event = 0; event < SW_EVENT_COUNT; event++)
        flush_samples(event);
    if (recorder.file && fclose(recorder.file) != 0 && !recorder.error)
        recorder.error = errno;
    return -recorder.error;
}
