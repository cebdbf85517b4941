/* Pictures of who waits for whom. The cycles are found here, from the waits and holds. Names may be any
 * bytes. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define SW_DRAWN_NONE SIZE_MAX

struct sw_drawn_thread {
    const char *name;
    long tid;
    size_t waits_for;     /* an index into the locks, or SW_DRAWN_NONE */
    const char *waits_in; /* such as "post_entry ledger.c:57", or NULL */
    const char *fate;     /* such as "ended", or NULL */
};

struct sw_drawn_lock {
    const char *name;
    size_t holder;        /* an index into the threads, or SW_DRAWN_NONE */
    const char *taken_in; /* or NULL */
    const char *sort;     /* NULL for "lock" */
    const char *relation; /* to its holder; NULL for "held by" */
};

struct sw_lock_drawing {
    const char *title;
    const struct sw_drawn_thread *threads;
    size_t thread_count;
    const struct sw_drawn_lock *locks;
    size_t lock_count;
};

/* The writers return false, with errno set, if the write failed. */
bool sw_lock_graph_write_dot(FILE *out, const struct sw_lock_drawing *drawing);
bool sw_lock_graph_write_svg(FILE *out, const struct sw_lock_drawing *drawing);
