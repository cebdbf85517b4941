/* Meters, the program's own counters, gauges and spans, as rings and recordings hold them. Context: signal.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/abi/counters.h"
#include "agent/abi/recording.h"

#define SW_MAX_METERS 256U
#define SW_METER_NAME_SIZE 64U

enum sw_meter_type { SW_METER_COUNTER, SW_METER_GAUGE, SW_METER_SPAN, SW_METER_TYPE_COUNT };
extern const char *const sw_meter_types[SW_METER_TYPE_COUNT];

/* A letter or '_', then letters, digits, '_', '.' and '-'. Reads no more than SW_METER_NAME_SIZE bytes. */
bool sw_meter_name_is_valid(const char *name);

/* A row of a METER_NAMES record, or of the ring. Ids rise from 0 in the order of first use. */
struct sw_meter_name {
    uint32_t id, type;
    char name[SW_METER_NAME_SIZE];
};

/* A span's histogram has four buckets for each power of two, up to nearly five hours; the last has no end. */
#define SW_SPAN_BUCKETS 173U

static inline uint32_t sw_span_bucket(uint64_t ns)
{
    uint32_t shift = 61U - (uint32_t)__builtin_clzll(ns | 4), bucket = 4 * shift + (uint32_t)(ns >> shift);
    return bucket < SW_SPAN_BUCKETS ? bucket : SW_SPAN_BUCKETS - 1;
}

/* The shortest duration in a bucket. It is a power of two for every fourth. */
static inline uint64_t sw_span_bucket_floor(uint32_t bucket)
{
    return bucket < 4 ? bucket : (uint64_t)(4 + bucket % 4) << (bucket / 4 - 1);
}

/* Since the process began. What a type does not have is 0. */
struct sw_meter_value {
    double level;   /* a gauge's */
    uint64_t count; /* a counter's total, or how many spans have ended */
    uint64_t total_ns, worst_ns;
    uint64_t buckets[SW_SPAN_BUCKETS];
};

/* What happened between two readings. The worst span is an upper bound, unless it is a new worst. */
void sw_meter_since(const struct sw_meter_value *before, const struct sw_meter_value *now,
                    struct sw_meter_value *between);

static inline double sw_span_mean(const struct sw_meter_value *value)
{
    return value->count ? (double)value->total_ns / (double)value->count : 0;
}

/* The percentiles that have names. */
#define SW_SPAN_QUANTILES 3U
extern const struct sw_span_quantile {
    const char *name;
    double share;
} sw_span_quantiles[SW_SPAN_QUANTILES];

/* An estimate in nanoseconds, within a quarter of the truth; 0 if there is no span. `share` is from 0 to 1.
 */
double sw_span_quantile(const struct sw_meter_value *value, double share);

/* METERS, one an interval and one at the end, if the program has any. Each stands alone. Bytes: an entry for
 * each meter, in the order of their ids. An entry is varints: the length of the rest in bytes, the type, and
 *   for a counter  its total;
 *   for a gauge    the bits of its double, with their bytes reversed;
 *   for a span     total_ns, worst_ns, the first bucket in use, how many follow from there, and their counts.
 * Readers skip what an entry has beyond that. */
struct sw_meters_head {
    uint64_t refused; /* updates so far that no meter took */
};

#define SW_METER_ENTRY_MAX ((SW_SPAN_BUCKETS + 6) * SW_VARINT_MAX)

size_t sw_meter_put(uint8_t out[SW_METER_ENTRY_MAX], enum sw_meter_type type,
                    const struct sw_meter_value *value);

/* Returns the entry's length, or 0 if it is damaged. The type is SW_METER_TYPE_COUNT if it is a newer one. */
size_t sw_meter_get(const uint8_t *bytes, size_t size, enum sw_meter_type *type,
                    struct sw_meter_value *value);

/* At a ring's `meters_offset`, under its `version`. After `head_size` bytes come `count` names of `name_size`
 * bytes, then the entries of the latest reading, then those of the one before, which may be fewer. */
struct sw_ring_meters_head {
    uint32_t head_size, name_size;
    uint32_t count, reserved;
    uint32_t latest_size, previous_size;
    uint64_t latest_ns, previous_ns;
    uint64_t refused;
};
