/* The agent's state in this process. */
#pragma once
#include <limits.h>

#include "agent/abi/events.h"
#include "agent/abi/records.h"
#include "agent/abi/run.h"
#include "agent/core/base/base.h"
#include "agent/core/glibc/signals.h"
#include "agent/settings/settings.h"

/* With less address space, even the agent's fixed tables would take a large share. */
#define SW_MIN_ADDRESS_SPACE (48 * SW_MIB)

/* With less address space, the program could miss what the optional tables and rings take. */
#define SW_AMPLE_ADDRESS_SPACE (2048 * SW_MIB)

enum sw_phase {
    SW_UNPREPARED, /* hooks can be called before libc has an environment */
    SW_PREPARING,
    SW_ON,
    SW_OFF, /* for good; from now on the agent makes no system call */
};

/* What hooks ask of the watcher, which sets these at start-up. Context: hook. */
struct sw_lifecycle {
    void (*forked)(void); /* in the child, once every fork handler has run */
    /* Records the end, and waits a bounded time for it to be written. */
    void (*ending)(enum sw_end_kind kind, int status);
    void (*exec_failed)(void);
    void (*collect)(void);    /* a library is about to be unloaded */
    void (*open_files)(void); /* the program is about to lose the right to open them */
    /* Ends the watcher thread. If true, step_back must follow, and starts a watcher with the calling thread's
     * privileges. */
    bool (*step_aside)(void);
    void (*step_back)(void);
    void (*switch_off)(const char *why);
    void (*thread_began)(void); /* waits until the named events are open on the new thread */
    void (*last_thread_ending)(void);
    void (*address_space_limited)(uint64_t limit);
    void (*serve_own_captures)(void); /* see own_captures.h */
};

struct sw_run {
    int root_pid;
    unsigned filters;
    char id[SW_RUN_ID_DIGITS + 1], secret[SW_RUN_ID_DIGITS + 1];
    char directory[PATH_MAX];
    uint32_t first_uid;
    bool inherited; /* else this process begins the run */
    bool has_launcher;
};

struct sw_agent {
    _Atomic int phase;
    int pid;
    _Atomic int watcher_tid; /* 0 while there is none */
    atomic_bool wake_sent;
    bool filtered;                 /* under a seccomp filter, which may kill on unusual calls */
    atomic_bool short_of_space;    /* its address space is limited */
    atomic_bool moved_root;        /* paths no longer mean what they did */
    _Atomic uint32_t renames;      /* of threads */
    _Atomic int perf_rings;        /* that are open */
    _Atomic uint32_t named_events; /* a bit for each that is being sampled */
    const struct sw_lifecycle *lifecycle;
    struct sw_tally *tally;    /* never NULL once prepared */
    struct sw_kill_log *kills; /* or NULL */
    _Atomic uint64_t lost_samples, lost_stacks;
    uint64_t started_events; /* a bit for each event that agent/watch/totals/sources.h has started */
    struct sw_settings settings;
    struct sw_run run;
};

extern struct sw_agent sw_agent;

/* Context: hook. Reads the settings and decides whether to watch: once, as soon as libc has an environment.
 * Returns whether the agent is on. */
bool sw_agent_prepare(void);

/* Context: signal. */
SW_INLINE bool sw_agent_on(void)
{
    return atomic_load_explicit(&sw_agent.phase, memory_order_acquire) == SW_ON;
}

/* Context: signal. Whether the agent is on and this is the process it started in: the children of vfork,
 * _Fork and clone have its memory but not its thread. */
bool sw_in_own_process(void);

/* Context: signal. Whether the agent is on, and this process only borrows the memory of the agent's own. */
bool sw_in_vfork_child(void);

/* Context: signal. NULL unless sw_in_own_process, and the watcher has been started. */
const struct sw_lifecycle *sw_lifecycle(void);

/* Context: hook. Makes the child of fork the agent's own process. */
void sw_agent_forked(void);

/* Context: hook. Ends the timers, takes the agent's signal handlers away and sets SW_OFF. The watcher is the
 * caller's to stop. */
void sw_agent_turn_off(void);

/* Set by sw_agent_switch_off in a child of vfork, which must clear it as it leaves: its parent goes on with
 * the same variable. */
extern __thread bool sw_vfork_child_is_sandboxed;

/* Context: signal. */
void sw_wake_watcher(void);

/* Context: signal. Whether samples of the event are wanted now, for the whole run or for a capture. */
SW_INLINE bool sw_profiling(enum sw_event event)
{
    return (sw_agent.settings.watch_profile | SW_PEEK(sw_agent.started_events)) >> event & 1;
}
