/* Recognises an event loop by its turns, and tells when its thread has stayed away. Context: watcher. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A thread runs an event loop once it has waited this many times in a row at one place. Fewer waits may be
 * a retry or a timeout, after which the thread need not come back. */
#define SW_LOOP_MIN_TURNS 8U
#define SW_LOOP_LEFT SIZE_MAX

/* One look at a thread. */
struct sw_loop_look {
    uint64_t time_ns;
    uint64_t passes; /* changes with every poll, and is odd during one */
    uint64_t turns;  /* polls in a row from one place that could wait for several descriptors */
};

/* Zeroed, it has seen nothing. */
struct sw_event_loop {
    uint64_t passes, looked_ns;
    uint64_t left_ns; /* when it was first seen away */
    uint64_t away_ns; /* since then, less the time for which the whole process stood still */
};

/* Returns how long the thread has been away from its loop, at least; 0 if it is not, or has no loop.
 * Looks are due every `gap_ns`. */
uint64_t sw_event_loop_look(struct sw_event_loop *loop, struct sw_loop_look look, uint64_t gap_ns);

/* Frames, innermost first. */
struct sw_frames {
    const uint64_t *at;
    size_t count;
};

/* The depth in `poll` of the innermost function that is still running in `now`, called from where it was
 * then; or SW_LOOP_LEFT. Its depth in `now` goes to `now_depth`. Either stack may lack its outer frames. */
size_t sw_event_loop_shared_depth(struct sw_frames poll, struct sw_frames now, size_t *now_depth);
