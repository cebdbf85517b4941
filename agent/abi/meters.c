#include "agent/abi/meters.h"

#include <math.h>
#include <string.h>

const char *const sw_meter_types[SW_METER_TYPE_COUNT] = {"counter", "gauge", "span"};
const struct sw_span_quantile sw_span_quantiles[SW_SPAN_QUANTILES] = {
    {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}};

bool sw_meter_name_is_valid(const char *name)
{
    for (size_t i = 0; i < SW_METER_NAME_SIZE; i++) {
        char c = name[i];
        if (!c)
            return i > 0;
        bool may_begin = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
        if (!may_begin && !(i > 0 && ((c >= '0' && c <= '9') || c == '.' || c == '-')))
            return false;
    }
    return false;
}

static uint64_t growth(uint64_t before, uint64_t now)
{
    return now > before ? now - before : 0;
}

static uint64_t longest_in(uint32_t bucket, uint64_t worst_ns)
{
    uint64_t last = bucket + 1 < SW_SPAN_BUCKETS ? sw_span_bucket_floor(bucket + 1) - 1 : UINT64_MAX;
    return last < worst_ns ? last : worst_ns;
}

void sw_meter_since(const struct sw_meter_value *before, const struct sw_meter_value *now,
                    struct sw_meter_value *between)
{
    between->level = now->level;
    between->count = growth(before->count, now->count);
    between->total_ns = growth(before->total_ns, now->total_ns);
    between->worst_ns = 0;
    for (uint32_t i = 0; i < SW_SPAN_BUCKETS; i++)
        if ((between->buckets[i] = growth(before->buckets[i], now->buckets[i])))
            between->worst_ns = longest_in(i, now->worst_ns);
    /* No span is longer than all of them together. */
    if (between->total_ns < between->worst_ns &&
        sw_span_bucket(between->total_ns) == sw_span_bucket(between->worst_ns))
        between->worst_ns = between->total_ns;
}

double sw_span_quantile(const struct sw_meter_value *value, double share)
{
    double rank = share * (double)value->count, below = 0;
    if (rank > (double)value->count - 1)
        return (double)value->worst_ns;
    for (uint32_t i = 0; i < SW_SPAN_BUCKETS; i++) {
        double inside = (double)value->buckets[i];
        if (value->buckets[i] && below + inside >= rank) {
            uint64_t shortest = sw_span_bucket_floor(i);
            double width = (double)growth(shortest, longest_in(i, value->worst_ns));
            return (double)shortest + width * (rank - below) / inside;
        }
        below += inside;
    }
    return (double)value->worst_ns;
}

static size_t put_span(uint8_t *out, const struct sw_meter_value *value)
{
    uint32_t first = 0, end = SW_SPAN_BUCKETS;
    while (end && !value->buckets[end - 1])
        end--;
    while (first < end && !value->buckets[first])
        first++;
    size_t size = sw_varint_put(out, value->total_ns);
    size += sw_varint_put(out + size, value->worst_ns);
    size += sw_varint_put(out + size, first);
    size += sw_varint_put(out + size, end - first);
    for (uint32_t i = first; i < end; i++)
        size += sw_varint_put(out + size, value->buckets[i]);
    return size;
}

size_t sw_meter_put(uint8_t out[SW_METER_ENTRY_MAX], enum sw_meter_type type,
                    const struct sw_meter_value *value)
{
    uint8_t *rest = out + SW_VARINT_MAX;
    size_t size = sw_varint_put(rest, type);
    uint64_t bits;
    memcpy(&bits, &value->level, sizeof bits);
    if (type == SW_METER_SPAN)
        size += put_span(rest + size, value);
    else /* A round number ends in zeros, which a varint drops only from the front. */
        size += sw_varint_put(rest + size, type == SW_METER_GAUGE ? __builtin_bswap64(bits) : value->count);
    size_t length_size = sw_varint_put(out, size);
    memmove(out + length_size, rest, size);
    return length_size + size;
}

struct cursor {
    const uint8_t *bytes;
    size_t left;
    bool damaged;
};

static uint64_t take(struct cursor *cursor)
{
    uint64_t number = 0;
    size_t size = sw_varint_get(cursor->bytes, cursor->left, &number);
    cursor->bytes += size;
    cursor->left -= size;
    cursor->damaged |= !size;
    return size ? number : 0;
}

static void take_span(struct cursor *cursor, struct sw_meter_value *value)
{
    value->total_ns = take(cursor);
    value->worst_ns = take(cursor);
    uint64_t first = take(cursor), count = take(cursor);
    cursor->damaged |= first > SW_SPAN_BUCKETS || count > SW_SPAN_BUCKETS - first;
    for (uint64_t i = 0; i < count && !cursor->damaged; i++)
        value->count += value->buckets[first + i] = take(cursor);
}

size_t sw_meter_get(const uint8_t *bytes, size_t size, enum sw_meter_type *type, struct sw_meter_value *value)
{
    struct cursor cursor = {bytes, size, false};
    memset(value, 0, sizeof *value);
    uint64_t length = take(&cursor);
    if (length > cursor.left)
        return 0;
    size_t whole = size - cursor.left + length;
    cursor.left = length;
    uint64_t written_type = take(&cursor);
    *type = written_type < SW_METER_TYPE_COUNT ? (enum sw_meter_type)written_type : SW_METER_TYPE_COUNT;
    if (*type == SW_METER_COUNTER) {
        value->count = take(&cursor);
    } else if (*type == SW_METER_GAUGE) {
        uint64_t bits = __builtin_bswap64(take(&cursor));
        memcpy(&value->level, &bits, sizeof bits);
    } else if (*type == SW_METER_SPAN) {
        take_span(&cursor, value);
    }
    return cursor.damaged || !isfinite(value->level) ? 0 : whole;
}
