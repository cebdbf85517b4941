/* Decides when memory is leaking: what to suspect, when to take snapshots, the verdict, and when it is over.
 *
 * Time is cut into windows, in several lanes from seconds to weeks long. A lane keeps the floor of each
 * window, so what is given back within one does not count. While its floors rise it also keeps a snapshot of
 * each trough. Lanes do not wait for each other.
 *
 * Pure, and of a fixed size: the caller passes the time and takes the snapshots. Context: watcher. */
#pragma once
#include "analyzers/detect/aftermath.h"
#include "analyzers/detect/floors.h"
#include "analyzers/detect/leak_verdict.h"
#include "analyzers/detect/sawtooth.h"

#define SW_GROWTH_LANES 20
#define SW_GROWTH_MAX_SNAPSHOTS 16
#define SW_GROWTH_LANE_SLOTS (SW_GROWTH_MAX_SNAPSHOTS + 1)
#define SW_GROWTH_SLOTS (SW_GROWTH_LANES * SW_GROWTH_LANE_SLOTS)

enum sw_growth_subject {
    SW_GROWTH_OF_COUNTED,   /* the heap and the mappings */
    SW_GROWTH_OF_RESIDENT,  /* resident anonymous memory that those do not explain */
    SW_GROWTH_OF_SURVIVORS, /* what a garbage collector could not free */
    SW_GROWTH_SUBJECTS
};

struct sw_growth_reading {
    uint64_t time_ns;
    double counted, resident;
    double sample_bytes; /* the mean gap between heap samples; 0 if `counted` is exact */
    double survivors;
    /* Of `counted`, the resident part of mappings; their whole size; and all the space that `resident` has.
     */
    double mapped, mapped_room, resident_room;
    double committed;       /* of `mapped`, what was reserved first */
    bool room_passes_limit; /* touching what is already mapped would reach the memory limit */
    struct sw_work work;
};

struct sw_growth_plan {
    enum sw_growth_subject subject;
    double growth;
    uint64_t for_ns, gap_ns, interval_ns;
    unsigned snapshots;
    /* Replaces what a slot below SW_GROWTH_SLOTS holds. Blocks allocated after `previous_ns` are new. */
    struct sw_leak_snapshot (*take)(void *context, unsigned slot, uint64_t previous_ns);
    void (*release)(void *context, unsigned slot);
    void *context;
};

struct sw_growth_lane {
    uint64_t window_ns, ends_ns;
    unsigned steps; /* how many windows growth must last */
    struct sw_floors floors;
    struct sw_trend_point low, high; /* of this window */
    double noise, gain;
    bool awake, has_candidate;
    struct sw_climb climb;
    double crest;          /* its highest floor */
    unsigned oldest, kept; /* a ring; this window's candidate follows those kept */
    struct sw_growth_trough {
        struct sw_leak_snapshot snapshot;
        struct sw_growth_reading reading;
    } troughs[SW_GROWTH_LANE_SLOTS];
};

struct sw_growth {
    struct sw_growth_plan plan;
    struct sw_growth_lane lanes[SW_GROWTH_LANES];
    unsigned lane_count;
    struct sw_sawtooth sawtooth;
    struct sw_growth_reading now;
    /* The growth that was confirmed and has not levelled off. */
    struct sw_growth_pace {
        const struct sw_growth_lane *lane; /* NULL for none */
        double step, mark;                 /* its gain in a window, and how far it has come */
        unsigned idle, longest_idle;       /* in windows */
    } pace;
    struct sw_aftermath aftermath; /* of the growth that was confirmed last */
    double headroom;  /* the level up to which a collector may let its heap grow; 0 until one does */
    bool in_headroom; /* the growth that was confirmed last was such a heap's, and below that level */
    const struct sw_growth_lane *witness; /* the lane that confirmed last */
};

/* In order of urgency. */
enum sw_growth_change {
    SW_GROWTH_NO_CHANGE,
    SW_GROWTH_LEVELLED_OFF,
    SW_GROWTH_GOES_ON,   /* fresh evidence of growth that is known */
    SW_GROWTH_CONFIRMED, /* new growth, or much faster than what is known */
};

/* `self` must be zeroed. */
void sw_growth_begin(struct sw_growth *self, const struct sw_growth_plan *plan);

/* Once an interval. After GOES_ON and CONFIRMED, `witness` holds the evidence until the next call. */
enum sw_growth_change sw_growth_add(struct sw_growth *self, const struct sw_growth_reading *reading);

/* Whether confirmed growth had stopped when the program ended. */
bool sw_growth_had_stopped(const struct sw_growth *self);

/* The lane that is nearest to its threshold, and that threshold: the setting plus a margin for noise. */
const struct sw_growth_lane *sw_growth_nearest(const struct sw_growth *self);
double sw_growth_threshold(const struct sw_growth *self, const struct sw_growth_lane *lane);

/* The slot of a lane's snapshot; 0 is the oldest of those `kept`. */
unsigned sw_growth_slot(const struct sw_growth *self, const struct sw_growth_lane *lane, unsigned position);
