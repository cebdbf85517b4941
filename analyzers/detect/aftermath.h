/* Why growth stopped: the memory was given back, a cache was full, or only the work had stopped.
 * Pure. Context: watcher. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum sw_work_measure {
    SW_WORK_CPU_NS,
    SW_WORK_IO_CALLS,
    SW_WORK_ALLOC_CALLS,
    SW_WORK_ALLOC_BYTES,
    SW_WORK_MEASURES
};

/* Totals since the process began. Calls that only wait, such as poll, are no work. */
struct sw_work {
    uint64_t time_ns;
    double done[SW_WORK_MEASURES];
};

struct sw_known_growth {
    struct sw_work from, to; /* a span in which memory grew */
    uint64_t window_ns;
    double foot, level, step; /* where it began, where it is, and its gain in a window */
};

/* Zeroed, it follows nothing. */
struct sw_aftermath {
    struct sw_known_growth growth;
    struct sw_work window_began;
    double low, floor;              /* of this window and of the last */
    unsigned windows, busy, streak; /* since the level last rose */
};

enum sw_aftermath_verdict { SW_WORK_STOPPED, SW_WORK_WENT_ON, SW_GIVEN_BACK };

/* Whenever growth is confirmed. */
void sw_aftermath_begin(struct sw_aftermath *self, const struct sw_known_growth *growth,
                        const struct sw_work *now);

/* Once an interval. */
void sw_aftermath_add(struct sw_aftermath *self, const struct sw_work *now, double level);

/* For growth that has stopped. The answer may change from SW_WORK_STOPPED when the work comes back. */
enum sw_aftermath_verdict sw_aftermath_judge(const struct sw_aftermath *self);
