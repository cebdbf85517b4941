#include "agent/watch/heap/resident.h"

#include <string.h>

#include "agent/core/base/pages.h"
#include "agent/core/base/text.h"
#include "agent/core/heap/blocks.h"
#include "agent/core/state/thread.h"
#include "agent/watch/heap/residency.h"
#include "agent/watch/inspect/host.h"

/* glibc maps memory without passing the hooks, so its mappings are recognised by their first words. */
#define GLIBC_HEAP_SIZE (64 * SW_MIB)
#define GLIBC_CHUNK_IS_MAPPED 2U
struct glibc_heap {
    uintptr_t arena, previous;
    size_t size, accessible_size;
};
struct glibc_chunk {
    size_t padding, size_and_flags;
};

/* A smaller block is taken to be resident. */
#define LARGE_BLOCK (64 * SW_KIB)
#define READ_EFFORT 1024
#define MAX_MISSES 256U

struct survey {
    struct sw_resident_parts *parts;
    sw_effort effort;
    uintptr_t agent_end; /* of the agent's module, whose zeroed data comes last */
};

static uint64_t resident_in(struct survey *survey, uintptr_t start, uintptr_t end)
{
    return sw_resident_in(start & -SW_PAGE_SIZE, (end + SW_PAGE_SIZE - 1) & -SW_PAGE_SIZE, &survey->effort);
}

/* Leaves out the ranges in the address map, which count_mappings counts. */
static uint64_t resident_between_mappings(struct survey *survey, uintptr_t start, uintptr_t end)
{
    uint64_t bytes = 0;
    for (size_t i = sw_address_map_below(end);
         i < sw_address_map.count && sw_address_map.items[i].end > start; i++) {
        if (sw_address_map.items[i].end < end)
            bytes += resident_in(survey, sw_address_map.items[i].end, end);
        end = sw_address_map.items[i].start;
    }
    return bytes + (start < end ? resident_in(survey, start, end) : 0);
}

/* Reading a page that is not there would bring it in. */
static bool peek(struct survey *survey, void *to, uintptr_t from, size_t size)
{
    survey->effort -= READ_EFFORT;
    return resident_in(survey, from, from + 1) && sw_read_memory(to, from, size) == size;
}

static bool is_in_map(uintptr_t address)
{
    size_t at = sw_address_map_below(address + 1);
    return at < sw_address_map.count && sw_address_map.items[at].end > address;
}

/* The kernel lists neighbours as one range, so a heap may begin anywhere in it. */
static void find_glibc_heaps(struct survey *survey, uintptr_t start, uintptr_t end)
{
    unsigned misses = 0;
    for (uintptr_t at = (start + GLIBC_HEAP_SIZE - 1) & -GLIBC_HEAP_SIZE; at < end && misses < MAX_MISSES;
         at += GLIBC_HEAP_SIZE) {
        struct glibc_heap heap;
        if (is_in_map(at))
            continue;
        if (peek(survey, &heap, at, sizeof heap) && heap.size && heap.size <= heap.accessible_size &&
            heap.accessible_size <= SW_MIN(GLIBC_HEAP_SIZE, end - at) && heap.arena &&
            heap.arena % GLIBC_HEAP_SIZE < SW_PAGE_SIZE)
            survey->parts->allocator += resident_between_mappings(survey, at, at + heap.accessible_size);
        else
            misses++;
    }
}

static bool visit_range(char *line, void *context)
{
    struct survey *survey = context;
    const char *rest = line;
    uintptr_t start = sw_take_number(&rest, 16);
    rest += *rest == '-';
    uintptr_t end = sw_take_number(&rest, 16);
    if (strncmp(rest, " rw", 3) != 0 || strchr(rest, '/'))
        return true;
    if (strstr(rest, "[heap]"))
        survey->parts->allocator += resident_between_mappings(survey, start, end);
    else if (strstr(rest, "[stack]"))
        survey->parts->stacks += resident_in(survey, start, end);
    else if (start < survey->agent_end && end >= survey->agent_end)
        survey->parts->agent += resident_in(survey, start, survey->agent_end);
    else
        find_glibc_heaps(survey, start, end);
    survey->effort -= READ_EFFORT / 8;
    return true;
}

static bool has_own_glibc_mapping(struct survey *survey, const struct sw_block *block)
{
    struct glibc_chunk chunk;
    return !is_in_map(block->address) && peek(survey, &chunk, block->address - sizeof chunk, sizeof chunk) &&
           chunk.size_and_flags % 8 == GLIBC_CHUNK_IS_MAPPED && chunk.size_and_flags > block->size &&
           (chunk.padding + chunk.size_and_flags) % SW_PAGE_SIZE == GLIBC_CHUNK_IS_MAPPED;
}

static void count_blocks(struct survey *survey)
{
    struct sw_block block;
    for (uint32_t position = 0; sw_blocks_next(&position, &block);) {
        uint64_t bytes = sw_block_weight(&block);
        if (block.size >= LARGE_BLOCK && survey->effort > 0) {
            uint64_t present = resident_in(survey, block.address, block.address + block.size);
            if (present < block.size)
                bytes = (uint64_t)((double)bytes * (double)present / (double)block.size);
            survey->parts->allocator += has_own_glibc_mapping(survey, &block) ? bytes : 0;
        }
        survey->parts->live += bytes;
    }
}

/* Returns how much of the program's mappings the kernel counts as shared memory. */
static uint64_t count_mappings(struct survey *survey)
{
    uint64_t shared = 0;
    for (size_t i = 0; i < sw_address_map.count; i++) {
        const struct sw_mapping *mapping = &sw_address_map.items[i];
        if (sw_mapping_counts(mapping)) {
            survey->parts->mappings += mapping->resident;
            shared += mapping->flags & SW_MAPPING_SHARED ? mapping->resident : 0;
        } else if (!(mapping->flags & SW_MAPPING_RESERVED)) {
            *(mapping->flags & SW_MAPPING_AGENTS ? &survey->parts->agent : &survey->parts->allocator) +=
                resident_in(survey, mapping->start, mapping->end);
        }
    }
    return shared;
}

static void count_agent(struct survey *survey)
{
    uintptr_t start, end;
    for (size_t position = 0; sw_pages_next(&position, &start, &end);)
        survey->parts->agent += resident_in(survey, start, end);
}

/* The main thread's stack is found by its name. */
static void count_stacks(struct survey *survey)
{
    SW_EACH_THREAD(thread) {
        uintptr_t low = SW_PEEK(thread->stack_low), high = SW_PEEK(thread->stack_high);
        if (sw_thread_running(thread) && !thread->found && low < high && high - low <= thread->stack_size)
            survey->parts->stacks += resident_between_mappings(survey, low, high);
    }
}

bool sw_resident_divide(struct sw_resident_parts *parts)
{
    static char text[4096];
    *parts = (struct sw_resident_parts){0};
    const struct sw_loaded *agent = sw_module_at((uintptr_t)&sw_agent);
    struct survey survey = {parts, SW_EFFORT_PER_SNAPSHOT, agent ? agent->end : 0};
    if (sw_proc_read_task(sw_agent.watcher_tid, "status", text, sizeof text) <= 0 ||
        !strstr(text, "\nRssFile:"))
        return false;
    uint64_t files = sw_number_after(text, "\nRssFile:", 0) * SW_KIB,
             shared = sw_number_after(text, "\nRssShmem:", 0) * SW_KIB,
             anonymous_shared = count_mappings(&survey);
    parts->files = files + shared - SW_MIN(shared, anonymous_shared);
    count_agent(&survey);
    count_stacks(&survey);
    /* smaps is not read, since it holds the lock on the address space while it walks the page tables. */
    char path[64];
    sw_put_text(path, sizeof path, "task/%d/maps", (int)sw_agent.watcher_tid);
    bool read = sw_read_lines(sw_proc_directory, path, text, sizeof text, visit_range, &survey);
    count_blocks(&survey);
    parts->incomplete = survey.effort <= 0;
    return read;
}
