#include "analyzers/detect/event_loop.h"

uint64_t sw_event_loop_look(struct sw_event_loop *loop, struct sw_loop_look look, uint64_t gap_ns)
{
    uint64_t elapsed = look.time_ns - loop->looked_ns;
    if (!loop->looked_ns || look.passes != loop->passes || look.passes % 2 ||
        look.turns < SW_LOOP_MIN_TURNS) {
        loop->left_ns = look.time_ns;
        loop->away_ns = 0;
    } else if (elapsed <= 4 * gap_ns) {
        /* A very late look means that the process was stopped, and the thread with it. */
        loop->away_ns += elapsed < 2 * gap_ns ? elapsed : gap_ns;
    }
    loop->passes = look.passes;
    loop->looked_ns = look.time_ns;
    return loop->away_ns;
}

static bool same_from(struct sw_frames a, size_t in_a, struct sw_frames b, size_t in_b)
{
    for (; in_a < a.count && in_b < b.count; in_a++, in_b++)
        if (a.at[in_a] != b.at[in_b])
            return false;
    return true;
}

size_t sw_event_loop_shared_depth(struct sw_frames poll, struct sw_frames now, size_t *now_depth)
{
    for (size_t depth = 0; depth + 1 < poll.count; depth++)
        for (size_t other = 0; other + 1 < now.count; other++)
            if (same_from(poll, depth + 1, now, other + 1)) {
                *now_depth = other;
                return depth;
            }
    return SW_LOOP_LEFT;
}
