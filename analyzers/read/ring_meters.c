#include "analyzers/read/ring_meters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/base/memory.h"
#include "analyzers/read/ring_reader.h"

#define MAX_BYTES (4U << 20)
#define MAX_METERS 4096U

struct copy {
    uint8_t *bytes;
    size_t size;
};

static int copy_meters(int ring, void *context)
{
    struct copy *copy = context;
    struct sw_ring header;
    copy->size = 0;
    if (!sw_ring_read_at(ring, &header, sizeof header, 0) || header.meters_size > MAX_BYTES)
        return -EBADMSG;
    if (!header.meters_size)
        return 0;
    free(copy->bytes);
    copy->size = header.meters_size;
    copy->bytes = sw_resize(NULL, copy->size, 1);
    return sw_ring_read_at(ring, copy->bytes, copy->size, header.meters_offset) ? 0 : -EBADMSG;
}

/* A reading from before a meter's first use has no entry for it, and leaves it at zero. */
static bool take_entry(struct copy *entries, enum sw_meter_type expected, struct sw_meter_value *value)
{
    enum sw_meter_type type = expected;
    size_t size = sw_meter_get(entries->bytes, entries->size, &type, value);
    entries->bytes += size;
    entries->size -= size;
    return size && type == expected;
}

static int parse(const struct copy *copy, struct sw_ring_meters *meters)
{
    struct sw_ring_meters_head head;
    if (copy->size < sizeof head)
        return -EBADMSG;
    memcpy(&head, copy->bytes, sizeof head);
    uint64_t names_end = head.head_size + (uint64_t)head.count * head.name_size;
    if (head.count > MAX_METERS || head.name_size < sizeof(struct sw_meter_name) ||
        names_end + head.latest_size + head.previous_size > copy->size)
        return -EBADMSG;
    meters->items = sw_alloc(head.count, sizeof *meters->items);
    struct copy latest = {copy->bytes + names_end, head.latest_size};
    struct copy previous = {latest.bytes + latest.size, head.previous_size};
    for (size_t i = 0; i < head.count; i++) {
        struct sw_meter_name row;
        memcpy(&row, copy->bytes + head.head_size + i * head.name_size, sizeof row);
        struct sw_ring_meter *meter = &meters->items[meters->count];
        memcpy(meter->name, row.name, sizeof meter->name);
        meter->type = MIN(row.type, SW_METER_TYPE_COUNT);
        if (!take_entry(&previous, meter->type, &meter->previous))
            memset(&meter->previous, 0, sizeof meter->previous);
        meters->count += take_entry(&latest, meter->type, &meter->latest) &&
                         meter->type < SW_METER_TYPE_COUNT && sw_meter_name_is_valid(meter->name);
    }
    meters->latest_ns = head.latest_ns;
    meters->previous_ns = head.previous_ns;
    meters->refused = head.refused;
    return 0;
}

int sw_ring_read_meters(int ring, struct sw_ring_meters *meters)
{
    struct copy copy = {0};
    *meters = (struct sw_ring_meters){0};
    int result = sw_ring_copy_steadily(ring, copy_meters, &copy);
    if (result == 0 && copy.size)
        result = parse(&copy, meters);
    free(copy.bytes);
    return result;
}

void sw_ring_meters_free(struct sw_ring_meters *meters)
{
    free(meters->items);
    *meters = (struct sw_ring_meters){0};
}

double sw_ring_meter_rate(const struct sw_ring_meters *meters, const struct sw_ring_meter *meter)
{
    if (meters->latest_ns <= meters->previous_ns || meter->latest.count < meter->previous.count)
        return 0;
    return (double)(meter->latest.count - meter->previous.count) * 1e9 /
           (double)(meters->latest_ns - meters->previous_ns);
}

void sw_ring_read_labels(int ring, const struct sw_ring *header, char labels[SW_RING_LABELS_SIZE])
{
    size_t size = MIN(header->labels_size, SW_RING_LABELS_SIZE - 1);
    labels[sw_ring_read_at(ring, labels, size, header->labels_offset) ? size : 0] = '\0';
}
