#include "agent/watch/heap/snapshot.h"

#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/real.h"
#include "agent/core/base/sort.h"
#include "agent/core/heap/heap_sampler.h"
#include "agent/core/stacks/stacks.h"
#include "agent/watch/cpu/memory_stalls.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/heap/residency.h"
#include "agent/watch/heap/resident.h"
#include "agent/watch/process/proc.h"
#include "agent/watch/record/writer.h"

#define EXAMPLES 15U
#define MAX_ROWS ((SW_RECORD_MAX_SIZE - SW_KIB) / sizeof(struct sw_heap_row))

/* Medians come from a few blocks drawn at random. */
struct site {
    struct sw_heap_row row;
    double blocks;
    uint32_t next;
    uint32_t ages[EXAMPLES];
    uint64_t sizes[EXAMPLES];
};

struct census {
    struct sw_vector sites;
    uint32_t *buckets; /* positions in `sites`, plus one */
    uint32_t bucket_count, first_buckets[4096];
    uint32_t now_tick, new_ticks;
    uint64_t random;
};

static void release_buckets(struct census *census)
{
    if (census->buckets != census->first_buckets)
        sw_release(census->buckets);
}

/* With every block recorded there can be millions of sites, and long chains would take seconds. */
static void widen(struct census *census)
{
    uint32_t count = census->bucket_count * 8, *buckets = sw_allocate(count * sizeof *buckets);
    if (!buckets)
        return;
    release_buckets(census);
    census->buckets = buckets;
    census->bucket_count = count;
    struct site *sites = SW_VECTOR_ITEMS(&census->sites, struct site);
    for (uint32_t i = 0; i < SW_VECTOR_COUNT(&census->sites, struct site); i++) {
        uint32_t *bucket = &buckets[sw_mix(sites[i].row.stack) % count];
        sites[i].next = *bucket;
        *bucket = i + 1;
    }
}

static struct site *site_of(struct census *census, uint32_t stack, enum sw_memory_source source)
{
    if (SW_VECTOR_COUNT(&census->sites, struct site) == census->bucket_count)
        widen(census);
    uint32_t *bucket = &census->buckets[sw_mix(stack) % census->bucket_count];
    struct site *sites = SW_VECTOR_ITEMS(&census->sites, struct site);
    for (uint32_t at = *bucket; at; at = sites[at - 1].next)
        if (sites[at - 1].row.stack == stack && sites[at - 1].row.source == source)
            return &sites[at - 1];
    struct site *site = SW_VECTOR_ADD(&census->sites, struct site);
    if (site) {
        site->row.stack = stack;
        site->row.source = source;
        site->next = *bucket;
        *bucket = (uint32_t)SW_VECTOR_COUNT(&census->sites, struct site);
    }
    return site;
}

static uint32_t age_of(const struct census *census, uint32_t born)
{
    uint32_t age = census->now_tick - born;
    return age > UINT32_MAX - 100000 ? 0 : age; /* born during this census */
}

static void add_example(struct census *census, struct site *site, uint32_t age, uint64_t size)
{
    site->row.oldest_age_ns = SW_MAX(site->row.oldest_age_ns, age * SW_BLOCK_TICK_NS);
    uint64_t place = site->row.samples < EXAMPLES ? site->row.samples
                                                  : sw_random(&census->random) % (site->row.samples + 1);
    site->row.samples++;
    if (place < EXAMPLES) {
        site->ages[place] = age;
        site->sizes[place] = size;
    }
}

/* Every mapping is known, so there is no variance. */
static void count_mapping(struct census *census, const struct sw_mapping *mapping)
{
    if (!sw_mapping_counts(mapping) || !mapping->resident)
        return;
    struct site *site =
        site_of(census, mapping->stack, mapping->flags & SW_MAPPING_BRK ? SW_FROM_BRK : SW_FROM_MMAP);
    if (!site) {
        sw_agent.lost_samples++;
        return;
    }
    uint64_t joined = (mapping->end - mapping->start) / mapping->size;
    site->row.bytes += mapping->resident;
    site->blocks += joined ? (double)joined : 1;
    add_example(census, site, age_of(census, mapping->born), mapping->size);
}

static void count_block(struct census *census, const struct sw_block *block)
{
    uint32_t stack = sw_stack_settled(block->stack);
    if (!stack && block->stack) {
        sw_messages_collect();
        stack = sw_stack_settled(block->stack);
    }
    struct site *site = site_of(census, stack, SW_FROM_MALLOC);
    if (!site) {
        sw_agent.lost_samples++;
        return;
    }
    uint32_t age = age_of(census, block->born);
    double weight = (double)sw_block_weight(block), variance = weight * block->unseen;
    site->row.bytes += sw_block_weight(block);
    site->blocks += block->size ? weight / (double)block->size : 1;
    site->row.variance += variance;
    site->row.new_variance += age <= census->new_ticks ? variance : 0;
    add_example(census, site, age, block->size);
}

static bool smaller_size(const void *a, const void *b)
{
    return *(const uint64_t *)a < *(const uint64_t *)b;
}

static bool smaller_age(const void *a, const void *b)
{
    return *(const uint32_t *)a < *(const uint32_t *)b;
}

static bool lower_stack(const void *a, const void *b)
{
    return ((const struct sw_heap_row *)a)->stack < ((const struct sw_heap_row *)b)->stack;
}

static bool more_bytes(const void *a, const void *b)
{
    return ((const struct sw_heap_row *)a)->bytes > ((const struct sw_heap_row *)b)->bytes;
}

static struct sw_heap_row row_of(struct site *site)
{
    size_t count = SW_MIN(site->row.samples, EXAMPLES);
    sw_sort_in_place(site->sizes, count, sizeof *site->sizes, smaller_size);
    sw_sort_in_place(site->ages, count, sizeof *site->ages, smaller_age);
    site->row.usual_size = site->sizes[count / 2];
    site->row.median_age_ns = site->ages[count / 2] * SW_BLOCK_TICK_NS;
    site->row.blocks = (uint64_t)(site->blocks + 0.5); // NOLINT(bugprone-incorrect-roundings): never negative
    return site->row;
}

void sw_snapshot_take_rows(struct sw_snapshot *snapshot, uint64_t previous_ns,
                           const struct sw_reading *reading)
{
    static struct census census;
    sw_messages_collect();
    snapshot->time_ns = sw_now();
    snapshot->resident_bytes = reading->value[SW_COUNTER_RESIDENT_BYTES];
    snapshot->divided = false;
    snapshot->rows.size = 0;
    memset(&census, 0, sizeof census);
    census.buckets = census.first_buckets;
    census.bucket_count = SW_COUNT_OF(census.first_buckets);
    census.now_tick = (uint32_t)(snapshot->time_ns / SW_BLOCK_TICK_NS);
    census.new_ticks =
        previous_ns ? census.now_tick - (uint32_t)(previous_ns / SW_BLOCK_TICK_NS) : UINT32_MAX;

    struct sw_block block;
    for (uint32_t position = 0; sw_blocks_next(&position, &block);)
        count_block(&census, &block);
    for (size_t i = 0; i < sw_address_map.count; i++)
        count_mapping(&census, &sw_address_map.items[i]);
    size_t count = SW_VECTOR_COUNT(&census.sites, struct site);
    struct sw_heap_row *rows = sw_vector_extend(&snapshot->rows, count * sizeof *rows);
    for (size_t i = 0; rows && i < count; i++)
        rows[i] = row_of(&SW_VECTOR_ITEMS(&census.sites, struct site)[i]);
    if (rows)
        sw_sort_in_place(rows, count, sizeof *rows, lower_stack);
    sw_vector_free(&census.sites);
    release_buckets(&census);
}

void sw_snapshot_take(struct sw_snapshot *snapshot, uint64_t previous_ns, const struct sw_reading *reading)
{
    const uint64_t *value = reading->value;
    struct sw_process_status status = {.resident_bytes = value[SW_COUNTER_RESIDENT_BYTES]};
    sw_proc_status(&status);
    bool is_thorough = !sw_memory_stall_is_severe();
    if (is_thorough)
        sw_weigh_mappings(status.resident_bytes, SW_EFFORT_PER_SNAPSHOT);
    bool divided = is_thorough && sw_resident_divide(&snapshot->parts);
    sw_snapshot_take_rows(snapshot, previous_ns, reading);
    snapshot->divided = divided;
    snapshot->resident_bytes = status.resident_bytes;
    snapshot->limit_bytes = value[SW_COUNTER_MEMORY_LIMIT_BYTES];
    snapshot->limited_bytes = snapshot->limit_bytes == value[SW_COUNTER_CGROUP_LIMIT_BYTES]
                                  ? value[SW_COUNTER_CGROUP_BYTES]
                                  : status.resident_bytes;
}

/* The smallest sites go into one row without a stack. */
static size_t fold_to_fit(struct sw_heap_row *rows, size_t count)
{
    if (count <= MAX_ROWS)
        return count;
    sw_note(SW_NOTE_FEATURE_OFF,
            "a heap snapshot names only its %u largest stacks, and sums the others as [no stack]",
            (unsigned)MAX_ROWS - 1);
    sw_sort_in_place(rows, count, sizeof *rows, more_bytes);
    struct sw_heap_row *rest = &rows[MAX_ROWS - 1];
    rest->stack = 0;
    for (const struct sw_heap_row *row = rest + 1; row < rows + count; row++) {
        rest->samples += row->samples;
        rest->bytes += row->bytes;
        rest->blocks += row->blocks;
        rest->variance += row->variance;
        rest->new_variance += row->new_variance;
    }
    return MAX_ROWS;
}

SW_REAL_SLOT(malloc);

void sw_snapshot_write(const struct sw_snapshot *snapshot, uint32_t incident, uint32_t number, uint32_t flags)
{
    struct sw_heap_row *rows = sw_allocate(snapshot->rows.size);
    if (!rows)
        return;
    if (snapshot->rows.size)
        memcpy(rows, snapshot->rows.bytes, snapshot->rows.size);
    size_t count = fold_to_fit(rows, SW_VECTOR_COUNT(&snapshot->rows, struct sw_heap_row));
    for (size_t i = 0; i < count; i++)
        rows[i].stack = sw_write_interned_stack(rows[i].stack);
    struct sw_heap_head head = {.number = number,
                                .flags = flags | (snapshot->divided ? SW_HEAP_DIVIDED : 0),
                                .sample_bytes = sw_heap_gap(),
                                .resident_bytes = snapshot->resident_bytes,
                                .limit_bytes = snapshot->limit_bytes,
                                .limited_bytes = snapshot->limited_bytes,
                                .parts = snapshot->parts};
    if (incident) /* the report's advice depends on which allocator it is */
        sw_write_object((uintptr_t)sw_real_malloc.function);
    sw_write_record_at(snapshot->time_ns, SW_RECORD_HEAP, incident, &head, rows, count);
    sw_release(rows);
}

void sw_snapshot_free(struct sw_snapshot *snapshot)
{
    sw_vector_free(&snapshot->rows);
}
