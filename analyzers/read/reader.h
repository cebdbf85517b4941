/* Reads a recording one record at a time, and can follow one that is still being written.
 * Context: tool. Readers share nothing, never block and never print.
 * Limits: a record is at most SW_RECORD_MAX_SIZE, and memory is at most about 1.5 times that, whatever the
 * file's size. Time is linear in the file's size, whatever it holds. */
#pragma once
#include <stdbool.h>

#include "agent/abi/counters.h"
#include "agent/abi/records.h"

/* Reading stops, with a refusal, once this many bytes have been skipped as damaged. */
#define SW_READ_MAX_DAMAGE (256U << 20)

struct sw_reader;

/* Valid until the reader's next call. */
struct sw_record {
    enum sw_record_kind kind; /* always one that this build knows */
    uint32_t incident;
    uint64_t sequence, time_ns;
    const void *head; /* this build's struct for the kind */
    size_t row_count;
    const uint8_t *stored_rows; /* as the writer laid them out; see sw_record_row */
    size_t stored_row_size;
    uint64_t offset; /* in that generation of the file */
    uint32_t stored_size, generation;
};

enum sw_read_result {
    SW_READ_RECORD,
    SW_READ_NOT_YET, /* no whole record is left, but the writer is alive: ask again later */
    SW_READ_TRIMMED, /* the writer removed old records; ask again to go on after the last one taken */
    SW_READ_END,     /* the writer is gone and everything has been read */
    SW_READ_REFUSED, /* see `refusal` */
};

struct sw_read_status {
    uint64_t records;         /* taken */
    uint64_t unknown_records; /* of kinds newer than this build, skipped */
    uint64_t damaged_bytes;   /* skipped to reach the next whole record */
    uint64_t cut_bytes;       /* after the last whole record; set only at SW_READ_END */
    bool writer_gone;         /* so the file will not change again */
    bool trimming;            /* the latest SW_READ_NOT_YET was for a trim in progress */
    int error;                /* the errno behind the refusal, or 0 */
    char refusal[160];        /* empty, or a phrase to follow "PATH: ", such as "not a selfwatch recording" */
};

/* Neither returns NULL: a failure to open is the first read's SW_READ_REFUSED.
 * A symbolic link at the end of `path` is followed, but only a regular file is ever opened. */
struct sw_reader *sw_reader_open(const char *path);
/* Takes over `fd`, which must not share its open file description (and so its lock) with the writer's. */
struct sw_reader *sw_reader_adopt(int fd);
void sw_reader_close(struct sw_reader *reader);

/* An empty file is SW_READ_NOT_YET for its first seconds, as its writer may not have locked it yet. */
enum sw_read_result sw_reader_next(struct sw_reader *reader, struct sw_record *record);
/* Starts a second pass, with the status cleared. A refusal stands. */
void sw_reader_rewind(struct sw_reader *reader);
const struct sw_read_status *sw_reader_status(const struct sw_reader *reader);
/* The reader's own descriptor, for pread; negative if the file could not be opened. */
int sw_reader_file(const struct sw_reader *reader);

/* Whether its fields agree with each other. */
bool sw_record_is_plausible(const struct sw_record_header *header);
/* Copies a head or row as another build stored it, and zeroes what that lacks. */
void sw_copy_extended(void *to, size_t size, const void *from, size_t stored_size);
/* Copies row `index` into this build's row struct for the record's kind. */
void sw_record_row(const struct sw_record *record, size_t index, void *row);
/* Decodes a COUNTERS record. Counters that it lacks are 0. Returns how many it has. */
size_t sw_record_counters(const struct sw_record *record, uint64_t values[SW_COUNTER_COUNT]);
