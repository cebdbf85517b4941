/* What the agent knows of each of the program's threads.
 * The thread alone writes its state and the watcher reads it, unless a field says otherwise. States are
 * reused but never unmapped, and their totals carry on, so the sum over all states is the process's. */
#pragma once
#include "agent/abi/records.h"
#include "agent/core/base/base.h"
#include "agent/core/state/agent.h"
#include "analyzers/detect/spin.h"

#define SW_MAX_HELD 48U

/* A lock that the thread holds, or is about to wait for. */
struct sw_held {
    uintptr_t lock; /* its address, under the SW_HELD_ tags */
    struct sw_caller caller;
};

/* The hooked call that the thread is in. One left by longjmp or cancellation stays here for a while, so the
 * watcher checks it against the stack. */
struct sw_call {
    uint64_t tag; /* 0 for none; else a serial number above the enum sw_wait_kind in the low byte */
    uintptr_t object;
    struct sw_caller caller;
};
#define SW_CALL_KIND(tag) ((enum sw_wait_kind)((tag)&0xff))

struct sw_thread_totals {
    uint64_t alloc_calls;
    uint64_t alloc_bytes; /* ahead by what is left of `credit` */
    uint64_t live_bytes;  /* wraps: a thread may free more than it allocates */
    uint64_t heap_sampling_ns;
    uint64_t lock_waits, lock_wait_ns;
    uint64_t io_calls, read_bytes, write_bytes;
    uint64_t poll_calls; /* not among `io_calls` here, though they are in the counter */
};

/* See threads/event_loop.h. */
struct sw_loop_marks {
    uint64_t passes, turns; /* as in struct sw_loop_look */
    uintptr_t pc, sp;       /* of the place that `turns` counts */
    _Atomic uint32_t stack; /* of that place: an interned id, a ticket or 0 */
    int epoll;
    uint32_t far_selects;
    bool far_several;
};

/* See own_pauses.h. */
struct sw_thread_pause {
    uint32_t depth;
    uint64_t began_ns, total_before_ns;
    char label[SW_PAUSE_LABEL_SIZE];
};

/* See lock_orders.h. The watcher lowers `spent`. */
#define SW_CHAIN_CACHE_BITS 7
#define SW_CHAIN_PLACE_BITS 7
struct sw_thread_chains {
    uint64_t reported[1U << SW_CHAIN_CACHE_BITS];
    uint8_t spent[1U << SW_CHAIN_PLACE_BITS];
    uint64_t dropped;
};

/* See io_calls.h. */
struct sw_thread_io {
    uint32_t skipped,
        to_skip;       /* calls since the last timed one, and until the next; the watcher zeroes `to_skip` */
    uint64_t began_ns; /* of the latest call; 0 if it was among the skipped */
    uintptr_t detail;
    uint64_t random, window;
    uint32_t timed;
    int last_opened; /* a descriptor, and its place in the thread's `files` */
    uint32_t last_file;
    struct sw_io_counts *counts; /* for each target, or NULL */
    uint64_t watched_tag; /* set by the watcher; the thread reports that call's end in the fields below */
    uint64_t ended_tag, ended_ns;
    int64_t result;
};

/* See open_calls.h. A thread's second and later open calls are its signal handlers'. */
#define SW_MAX_OPEN_CALLS 4U
struct sw_open_call {
    uint64_t tag; /* as in struct sw_call; 0 while it is being filled in */
    uint64_t entry_ns;
    uintptr_t object, detail;
    struct sw_caller caller; /* its sp is 0 for none */
    uint8_t function;
};
struct sw_thread_calls {
    uint64_t lost[2];     /* I/O calls and lock waits that were not logged, in total */
    uint64_t left_tag;    /* of the latest call that the thread left without returning */
    uintptr_t walking_sp; /* of the call for whose stack the thread is `busy` */
    struct sw_open_call open[SW_MAX_OPEN_CALLS];
};

/* Calls of open and accept that failed for lack of a resource. The watcher keeps `seen`. */
struct sw_thread_refusals {
    uint64_t count, seen;
    int error;     /* of the latest */
    uint32_t kind; /* enum sw_wait_kind */
};

enum sw_thread_phase { SW_THREAD_FREE, SW_THREAD_RESERVED, SW_THREAD_RUNNING };

/* The watcher's own notes on a thread. */
struct sw_thread_watch {
    uint32_t birth; /* of the thread that these notes are about */
    int tid;
    char name[SW_THREAD_NAME_SIZE];
    uint64_t call_tag, call_seen_ns; /* the call it was in at the last look, and when that was first seen */
    uint64_t cpu_ns, capture_cpu_ns;
    uint64_t passes, left_ns, away_ns; /* as in struct sw_event_loop */
    uint64_t excused_passes;           /* `passes` during a time away from its loop that is no stall */
    uint64_t scheduled_ns, run_delay_ns, turns; /* see starvation.h */
    uint64_t io_cpu_ns, io_still_ns; /* its CPU clock, and since when that has not moved; 0 once that wait has
                                        been examined */
    uint32_t graph_position;
    uint32_t named_events; /* a bit for each that has been opened on it, or tried */
    bool has_perf, perf_refused;
};

struct sw_thread {
    size_t credit; /* bytes to allocate before the next heap sample */
    uint32_t held_count;
    uint32_t fast_held; /* lock hooks take their slow path from this many held; the watcher writes it too */
    bool real;          /* false in sw_unmet_thread and sw_ignored_thread */
    bool busy;          /* the agent is at work on this thread */
    struct sw_thread_totals totals;
    uint64_t call_serial;
    struct sw_call call;
    uint64_t wait_began_ns; /* of a lock wait in `call`; 0 if the lock was still free when its hook looked */
    struct sw_thread_io io;
    struct sw_held held[SW_MAX_HELD];
    uint32_t lock_captures;  /* left until the watcher's next look, when it adds more */
    uint32_t credit_version; /* odd while `credit` and `alloc_bytes` disagree */

    _Atomic int life; /* enum sw_thread_phase */
    _Atomic uint32_t next_free;
    uint32_t index, birth;
    int tid, tid_before_fork;
    uintptr_t handle; /* its pthread_t */
    bool found;       /* the thread was running before the agent knew of it */
    bool apart;       /* the callback thread, which sw_threads_living leaves out */
    bool sampled;
    uint8_t destructor_rounds;
    uint64_t started_ns;
    uint64_t random;
    uint64_t credit_gap;                    /* the mean gap that `credit` was drawn with */
    struct sw_recent_stacks *recent_stacks; /* see recent_stacks.h */
    struct sw_meter_share *meters;          /* see meters.c; NULL until it uses one */
    bool creating_thread;                   /* see sw_heap_tls_surplus */
    uintptr_t stack_low, stack_high;        /* [sp, stack_high) is readable for any sp between them */
    void *(*start)(void *);
    void *argument;
    size_t stack_size;
    _Atomic uint32_t creator; /* the stack that created it: an interned id, a ticket or 0 */
    uint64_t join_claim;      /* see joinable.h; 0 for none */

    void *signal_stack;
    size_t signal_stack_size;
    stack_t signal_stack_in_use;
    _Atomic int timer; /* see timer.h, as for the next two */
    _Atomic int timer_role;
    uint64_t timer_period_ns;
    atomic_bool blocks_sigprof;
    uint64_t audited_cpu_ns,
        ticked_ns; /* its CPU clock at one time, and the weight of its ticks since then */
    uint64_t kernel_ns, ticks_ns, exact_ns; /* its CPU clocks at the last sample of kernel time */

    uint64_t wait_metered_in; /* the capture in which it last put a wait on a meter; see lock_tally.h */
    uint64_t written_at_lock; /* totals.write_bytes when it last took an outermost lock by a slow path */

    bool awaits_first_tick; /* see timer.c */
    struct sw_spin spin;
    struct sw_thread_refusals refusals;
    uintptr_t newest_semaphore; /* the one that it set up last */
    struct sw_loop_marks loop;
    struct sw_thread_pause pause;
    struct sw_thread_calls calls;
    struct sw_thread_chains chains;
    struct sw_thread_watch watch;
    struct sw_caller lock_sites[16]; /* where it has taken locks lately; `bp` is the id of the stack */
    /* What the thread found out when it last opened these paths. */
    struct sw_known_file {
        uint64_t path_hash;
        uint32_t identity, target;
    } files[64];
    uint64_t frames[SW_STACK_MAX_FRAMES]; /* scratch for hooks, while `busy` */
} __attribute__((aligned(64)));

/* Never NULL. Points at sw_unmet_thread until the agent first sees the thread, and at sw_ignored_thread for
 * one that is not watched (the agent's own, or one that is ending). Both send every hook down its slow path.
 */
extern __thread struct sw_thread *sw_self;
extern struct sw_thread sw_unmet_thread, sw_ignored_thread;

/* Context: hook. Once, before any other function here. */
bool sw_threads_create(void);

/* Context: hook. Gives a state to a thread that the agent sees for the first time. NULL if it cannot have
 * one, or not yet. */
struct sw_thread *sw_thread_meet(void);

/* Context: hook. */
SW_INLINE struct sw_thread *sw_thread_current(void)
{
    struct sw_thread *self = sw_self;
    return SW_LIKELY(self->real) ? self : sw_thread_meet();
}

/* Context: hook. Begins the slow path of a hook. NULL if the agent is off, or is itself the caller. */
SW_INLINE struct sw_thread *sw_enter(void)
{
    struct sw_thread *self = sw_thread_current();
    if (!self || self->busy || !sw_agent_on())
        return NULL;
    self->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return self;
}

SW_INLINE void sw_leave(struct sw_thread *self)
{
    atomic_signal_fence(memory_order_seq_cst);
    self->busy = false;
}

/* Context: hook. The creator reserves a state, and the new thread begins with it, or the creator gives it
 * back. */
struct sw_thread *sw_thread_reserve(void);
void sw_thread_begin(struct sw_thread *thread, uintptr_t outermost_frame);
void sw_thread_give_back(struct sw_thread *thread);

/* Context: hook. For a thread that ends without running destructors. */
void sw_thread_end(void);

/* Context: watcher. For a thread that has ended without passing sw_thread_end. */
void sw_thread_vanished(struct sw_thread *thread);

/* Context: signal. How many of the program's threads run, or are about to. */
int sw_threads_living(void);

/* Context: hook. Takes the calling thread out of sw_threads_living. Another must be living meanwhile. */
void sw_thread_set_apart(void);

/* Context: hook, in the child of fork. */
void sw_threads_forked(void);

/* Context: signal. The state after `previous` (or the first, after NULL) whatever its life, or NULL. */
struct sw_thread *sw_thread_after(const struct sw_thread *previous);

SW_INLINE bool sw_thread_running(struct sw_thread *thread)
{
    return atomic_load_explicit(&thread->life, memory_order_acquire) == SW_THREAD_RUNNING;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator
#define SW_EACH_THREAD(thread) \
    for (struct sw_thread *thread = sw_thread_after(NULL); thread; thread = sw_thread_after(thread))
// NOLINTEND(bugprone-macro-parentheses)

/* Context: hook. Marks a call on a thread that is in no other. Zeroing the tag ends the call. */
SW_INLINE void sw_call_mark(struct sw_thread *self, enum sw_wait_kind kind, uintptr_t object,
                            struct sw_caller caller)
{
    self->call.object = object;
    self->call.caller = caller;
    __atomic_store_n(&self->call.tag, sw_add_unlocked(&self->call_serial, 0x100) | kind, __ATOMIC_RELEASE);
}

/* Context: hook. Marks the thread as being in a call until sw_call_end, which is given what this returns: a
 * signal handler may make a call within a call. */
SW_INLINE struct sw_call sw_call_begin(struct sw_thread *self, enum sw_wait_kind kind, uintptr_t object,
                                       struct sw_caller caller)
{
    struct sw_call outer = self->call;
    if (outer.caller.sp == caller.sp)
        outer.tag = 0;
    SW_POKE(self->call.tag, 0);
    atomic_signal_fence(memory_order_seq_cst);
    sw_call_mark(self, kind, object, caller);
    return outer;
}

SW_INLINE void sw_call_end(struct sw_thread *self, const struct sw_call *outer)
{
    SW_POKE(self->call.tag, 0);
    if (SW_UNLIKELY(outer->tag)) {
        atomic_signal_fence(memory_order_seq_cst);
        self->call.object = outer->object;
        self->call.caller = outer->caller;
        __atomic_store_n(&self->call.tag, outer->tag, __ATOMIC_RELEASE);
    }
}

/* Context: signal. False on a coroutine's stack, and for a thread whose stack is unknown. */
SW_INLINE bool sw_on_thread_stack(const struct sw_thread *thread, uintptr_t sp)
{
    return sp >= thread->stack_low && sp < thread->stack_high;
}
