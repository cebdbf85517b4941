/* The frame of a recording (.swr): a file header, then checksummed records, each a multiple of 8 bytes.
 * records.h says what the records hold. All numbers are little-endian.
 *
 * The writer holds flock(LOCK_EX) on the file from before its first byte until it ends, execs or switches
 * off, so a recording with a header that can be locked will not grow.
 *
 * To stay within max_disk the writer trims the file in place: it makes `generation` odd, moves the records
 * it keeps toward the start, truncates, and makes `generation` even. A follower that sees another generation
 * starts again from the top. Every reader skips records whose `sequence` is not above the last it took. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define SW_RECORDING_MAGIC "SELFWREC"
#define SW_RECORDING_FORMAT 1U
#define SW_RECORDING_SUFFIX ".swr"
#define SW_RECORD_MARK 0xd75aU
#define SW_RECORD_MAX_SIZE (16U << 20)

struct sw_file_header {
    char magic[8];
    uint32_t format;
    uint32_t generation;
};

/* A record is this header, a head of `head_size` bytes, `rows` rows of `row_size` bytes, and zeros up to
 * `size`. Heads and rows may be shorter or longer than this build's structs: readers zero what is missing
 * and ignore the rest. They also skip kinds they do not know. */
struct sw_record_header {
    uint32_t checksum; /* CRC-32C of the record's other size - 4 bytes */
    uint32_t size;
    uint16_t mark; /* lets a reader find the next record after damage */
    uint16_t kind;
    uint16_t head_size; /* a multiple of 8 */
    uint16_t row_size;
    uint32_t rows;
    uint32_t incident; /* the incident it is evidence for, counted from 1 in each recording; or 0 */
    uint64_t sequence; /* from 1, rising; gaps are trimmed or lost records */
    uint64_t time_ns;  /* CLOCK_MONOTONIC, like every time in a recording */
};

_Static_assert(sizeof(struct sw_file_header) == 16, "stored layout");
_Static_assert(sizeof(struct sw_record_header) == 40, "stored layout");

/* Context: signal. CRC-32C; pass 0 to begin, or an earlier result to go on. */
uint32_t sw_checksum(uint32_t so_far, const void *data, size_t size);

#define SW_VARINT_MAX 10

/* Context: signal. Writes `value` as unsigned LEB128 and returns its length. */
size_t sw_varint_put(uint8_t out[SW_VARINT_MAX], uint64_t value);

/* Context: signal. Returns the length read, or 0 if the bytes end early or the number is too long. */
size_t sw_varint_get(const uint8_t *bytes, size_t size, uint64_t *value);
