#include "analyzers/library/stacks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* The agent remembers as many stacks, and writes older ones again, so its recordings seldom miss. */
#define CACHE_SLOTS (1U << 16)
#define CACHE_FRAMES (1U << 19)
#define MAX_STRETCHES (1U << 18)
#define NARROWEST_JOINED 256U
/* Far more than the deepest stack needs. It bounds what a crafted file can make one look-up read. */
#define MAX_RECORD_SIZE (16U << 10)

struct sw_cached_stack {
    uint64_t position; /* of its frames, in all that the ring has held */
    uint32_t owner, id;
    uint16_t depth;
    bool cut;
};

static struct sw_cached_stack *slot_of(const struct sw_stack_cache *cache, size_t owner, uint32_t id)
{
    return &cache->slots[(id + owner * 40503) % CACHE_SLOTS];
}

bool sw_stack_cache_get(const struct sw_stack_cache *cache, size_t owner, uint32_t id,
                        struct selfwatch_stack *stack)
{
    const struct sw_cached_stack *slot = cache->slots ? slot_of(cache, owner, id) : NULL;
    if (!slot || slot->id != id || slot->owner != owner ||
        cache->frames_written - slot->position > CACHE_FRAMES)
        return false;
    *stack =
        (struct selfwatch_stack){id, slot->cut, slot->depth, cache->frames + slot->position % CACHE_FRAMES};
    return true;
}

void sw_stack_cache_put(struct sw_stack_cache *cache, size_t owner, const struct sw_record *record)
{
    if (!cache->frames)
        cache->frames = sw_alloc(CACHE_FRAMES, sizeof *cache->frames);
    if (!cache->slots)
        cache->slots = sw_alloc(CACHE_SLOTS, sizeof *cache->slots);
    const struct sw_stack_head *head = record->head;
    size_t depth = MIN(record->row_count, SW_STACK_MAX_FRAMES);
    if (cache->frames_written % CACHE_FRAMES + depth > CACHE_FRAMES)
        cache->frames_written = roundup(cache->frames_written, CACHE_FRAMES);
    uint64_t *frames = cache->frames + cache->frames_written % CACHE_FRAMES;
    if (record->stored_row_size == sizeof *frames)
        memcpy(frames, record->stored_rows, depth * sizeof *frames);
    else
        for (size_t i = 0; i < depth; i++)
            sw_record_row(record, i, &frames[i]);
    *slot_of(cache, owner, head->id) =
        (struct sw_cached_stack){cache->frames_written, (uint32_t)owner, head->id, (uint16_t)depth,
                                 head->flags & SW_STACK_CUT || depth < record->row_count};
    cache->frames_written += depth;
}

void sw_stack_cache_free(struct sw_stack_cache *cache)
{
    free(cache->slots);
    free(cache->frames);
}

static bool join(const struct sw_stack_index *index, struct sw_stretch *earlier, struct sw_stretch later)
{
    uint64_t size = later.offset + later.size - earlier->offset;
    if (size > index->widest)
        return false;
    earlier->size = (uint32_t)size;
    return true;
}

static void widen(struct sw_stack_index *index)
{
    struct sw_stretch *stretches = index->stretches.items;
    index->widest = MIN(MAX(2 * index->widest, NARROWEST_JOINED), UINT32_MAX);
    size_t last = 0;
    for (size_t i = 1; i < index->stretches.count; i++)
        if (!join(index, &stretches[last], stretches[i]))
            stretches[++last] = stretches[i];
    index->stretches.count = last + 1;
}

void sw_stack_index_add(struct sw_stack_index *index, const struct sw_record *record)
{
    uint32_t id = ((const struct sw_stack_head *)record->head)->id;
    if (!index->stretches.count)
        index->generation = record->generation;
    if (record->generation != index->generation || id <= index->last_id ||
        record->stored_size > MAX_RECORD_SIZE)
        return;
    index->last_id = id;
    while (index->stretches.count >= MAX_STRETCHES && index->widest < UINT32_MAX)
        widen(index);
    struct sw_stretch own = {record->offset, record->stored_size, id};
    if (!index->stretches.count || !join(index, &index->stretches.items[index->stretches.count - 1], own))
        *SW_PUSH(&index->stretches) = own;
}

static const struct sw_stretch *stretch_of(const struct sw_stack_index *index, uint32_t id)
{
    const struct sw_stretch *found = index->stretches.items;
    if (!index->stretches.count || id < found->first_id || id > index->last_id)
        return NULL;
    for (size_t left = index->stretches.count; left > 1; left -= left / 2)
        found += found[left / 2].first_id <= id ? left / 2 : 0;
    return found;
}

/* Damage between two stacks can look like a header, so the second search trusts no size. */
static bool find_in(const uint8_t *bytes, size_t size, bool trusts_sizes, struct sw_stack_head *head,
                    struct sw_record *record)
{
    struct sw_record_header header;
    const size_t own = sizeof header.checksum;
    const uint32_t id = head->id;
    for (size_t at = 0, step; at + sizeof header <= size; at += step) {
        memcpy(&header, bytes + at, sizeof header);
        bool fits = sw_record_is_plausible(&header) && header.size <= size - at;
        step = fits && trusts_sizes ? header.size : 1;
        if (!fits || header.kind != SW_RECORD_STACK)
            continue;
        const uint8_t *body = bytes + at + sizeof header;
        struct sw_stack_head stored;
        sw_copy_extended(&stored, sizeof stored, body, header.head_size);
        if (stored.id != id || header.checksum != sw_checksum(0, bytes + at + own, header.size - own))
            continue;
        *head = stored;
        *record = (struct sw_record){.kind = SW_RECORD_STACK,
                                     .head = head,
                                     .row_count = header.rows,
                                     .stored_rows = body + header.head_size,
                                     .stored_row_size = header.row_size};
        return true;
    }
    return false;
}

void sw_stack_index_fetch(struct sw_stack_index *index, int fd, uint32_t id, struct sw_stack_cache *cache,
                          size_t owner)
{
    const struct sw_stretch *stretch = stretch_of(index, id);
    if (!stretch)
        return;
    if (stretch->size > index->bytes_capacity) {
        index->bytes = sw_resize(index->bytes, stretch->size, 1);
        index->bytes_capacity = stretch->size;
    }
    ssize_t size = pread(fd, index->bytes, stretch->size, (off_t)stretch->offset);
    struct sw_stack_head head = {.id = id};
    struct sw_record record;
    if (size > 0 && (find_in(index->bytes, (size_t)size, true, &head, &record) ||
                     find_in(index->bytes, (size_t)size, false, &head, &record)))
        sw_stack_cache_put(cache, owner, &record);
}

void sw_stack_index_free(struct sw_stack_index *index)
{
    free(index->stretches.items);
    free(index->bytes);
    *index = (struct sw_stack_index){0};
}
