/* A feature of the watcher. A new one defines sw_feature_NAME in its own file, and adds NAME to the table in
 * watcher.c. Context: watcher, unless a member says otherwise. */
#pragma once
#include "agent/abi/counters.h"
#include "agent/core/state/agent.h"

/* All counters at one time, laid out as a slot of the ring. */
struct sw_reading {
    uint64_t time_ns;
    uint64_t value[SW_COUNTER_COUNT];
};

/* What a feature is told at each call. */
struct sw_watcher_tick {
    uint64_t now;
    const struct sw_reading *reading; /* the latest; fresh in `interval`, `checkpoint` and `end` */
    const struct sw_reading *before;  /* of the interval before; NULL except in `interval` */
    bool last;                        /* in `last_look` and `end` */
};

/* Any of the functions may be NULL. */
struct sw_feature {
    /* Context: hook. In the child of fork, before the program's handlers and before `reset`. */
    void (*fork)(void);
    /* Context: hook. For every new process, so it must be cheap. */
    void (*reset)(void);
    /* When a process's watcher first has work, which for a brief process is never. */
    void (*begin)(void);
    /* At every wake-up. Returns when the next one is needed, or UINT64_MAX. */
    uint64_t (*work)(const struct sw_watcher_tick *tick);
    /* Every sw_look_gap_ns. */
    void (*look)(const struct sw_watcher_tick *tick);
    /* Every watch.interval. */
    void (*interval)(const struct sw_watcher_tick *tick);
    /* Between intervals, when the process may not live to see the next. */
    void (*checkpoint)(const struct sw_watcher_tick *tick);
    /* As the program or the watching ends: before the counters are read for the last time, and after. */
    void (*last_look)(const struct sw_watcher_tick *tick);
    void (*end)(const struct sw_watcher_tick *tick);
    /* The watcher thread is about to end: closes what cannot be handed to the next one. */
    void (*close)(void);
};

/* Looks come at least four times a second, and twice within the time that makes a deadlock or a stall. */
static inline uint64_t sw_looks_per_interval(void)
{
    const struct sw_settings *settings = &sw_agent.settings;
    uint64_t max_gap = SW_MIN(SW_SECOND / 4, SW_MIN(settings->deadlock_after, settings->stall_after) / 2);
    return (settings->watch_interval + max_gap - 1) / max_gap;
}

static inline uint64_t sw_look_gap_ns(void)
{
    return sw_agent.settings.watch_interval / sw_looks_per_interval();
}
