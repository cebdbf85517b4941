/* The events in the life of the process and its threads at which the parts of agent/core have work to do.
 * This room raises the events, and agent/core/setup.c holds the one table of parts. Context: hook. */
#pragma once
#include <stdbool.h>

struct sw_thread;

/* Any member may be NULL. */
struct sw_core_part {
    bool (*create)(void); /* once; on false, the process goes unwatched */
    void (*forked)(void); /* in the child */
    void (*turn_off)(void);

    /* On the thread itself. */
    void (*thread_prepare)(struct sw_thread *thread); /* before hooks and the watcher see the state */
    void (*thread_begin)(struct sw_thread *thread);
    void (*thread_exit)(void); /* before thread_end, and even if the thread is not watched */
    void (*thread_end)(struct sw_thread *thread);

    void (*thread_vanished)(struct sw_thread *thread); /* on the watcher, in place of thread_end */
    void (*thread_forked)(struct sw_thread *thread);   /* in the child, for each of the parent's states */
};

/* The linker supplies the table, because hooks run before any constructor could. It is empty in a unit test
 * that does not link setup.c. Without `retain`, lld would drop it silently. */
#define SW_CORE_PARTS __attribute__((section("sw_core_parts"), used, retain, aligned(8)))
extern const struct sw_core_part sw_core_parts[] __asm__("__start_sw_core_parts")
    __attribute__((weak, visibility("hidden")));
extern const struct sw_core_part sw_core_parts_end[] __asm__("__stop_sw_core_parts")
    __attribute__((weak, visibility("hidden")));

/* Calls the parts in the order of the table. */
#define SW_TELL_PARTS(event, ...)                                                               \
    do {                                                                                        \
        for (const struct sw_core_part *part = sw_core_parts; part < sw_core_parts_end; part++) \
            if (part->event)                                                                    \
                part->event(__VA_ARGS__);                                                       \
    } while (0)
