/* The target's threads, and the samples of them. Context: tool. */
#pragma once
#include "agent/watch/inspect/blocked.h"
#include "analyzers/base/memory.h"

struct sw_seen_thread {
    int tid;
    char name[SW_THREAD_NAME_SIZE];
    uint64_t seen_ns; /* at the latest look */
    uint32_t stack;   /* the latest that is known */

    bool blocked;
    bool awaits_cpu; /* woken, but still where it was blocked */
    struct sw_blocked call;
    uint64_t cpu_ns, still_since_ns; /* it has not run since then */
    uint64_t running_ns;             /* wall time that awaits a CPU sample's stack */

    void *ring; /* or NULL */
    bool ring_tried;
};
typedef SW_ARRAY(struct sw_seen_thread) sw_seen_threads;

/* Samples for this long, or until SIGINT, SIGTERM or the target's end. Returns the threads that are left. */
sw_seen_threads sw_sample_threads(uint64_t duration_ns);

/* The owner, as the process numbers its threads, of a mutex that is awaited with no timeout; or 0. */
int sw_owner_awaited(const struct sw_seen_thread *thread);

/* Records the thread dump, and an incident if mutexes are deadlocked. */
void sw_record_states(const sw_seen_threads *threads);

/* Gives the thread a perf ring, or says once why it cannot. */
void sw_cpu_ring_open(struct sw_seen_thread *thread);
void sw_cpu_ring_drain(struct sw_seen_thread *thread);
void sw_cpu_ring_close(struct sw_seen_thread *thread);
extern uint64_t sw_cpu_samples_lost;
