#include "analyzers/detect/memory_limit.h"

/* The kernel skips a throttling sleep that would be shorter. */
#define SHORTEST_SLEEP_NS 10000000U
#define NEARLY_ALL 0.75
#define FULL 0.9
/* The next reading may come late, and growth is uneven. */
#define LEEWAY 1.5

unsigned sw_join_stall(struct sw_stall_joiner *joiner, const struct sw_memory_stall *stall,
                       uint64_t longest_ns, struct sw_pause_row ended[2])
{
    /* The cgroup also stalls when only the watcher, the reporter or a neighbour is throttled. */
    uint64_t length = stall->is_held || joiner->was_held ? stall->stalled_ns : 0;
    length = length < stall->span_ns ? length : stall->span_ns;
    joiner->was_held = stall->is_held;
    struct sw_pause_row *open = &joiner->open,
                        row = {stall->start_ns, stall->span_ns, length, 1, SW_PAUSE_MEMORY_HIGH, 0, 0, ""};
    bool unbroken = length && (double)length >= NEARLY_ALL * (double)stall->span_ns;
    if (unbroken && open->count) {
        open->span_ns += row.span_ns;
        open->length_ns += length;
    } else if (unbroken) {
        *open = row;
    }
    unsigned count = 0;
    if (open->count && (!unbroken || open->length_ns >= longest_ns)) {
        ended[count++] = *open;
        open->count = 0;
    }
    if (length && !unbroken) {
        row.count += (uint32_t)(length / SHORTEST_SLEEP_NS);
        ended[count++] = row;
    }
    return count;
}

bool sw_is_at_memory_limit(uint64_t limit, uint64_t earlier, uint64_t charged)
{
    double gain = charged > earlier ? (double)(charged - earlier) : 0;
    return limit && charged >= limit / 2 &&
           ((double)charged >= FULL * (double)limit || (double)charged + LEEWAY * gain >= (double)limit);
}
