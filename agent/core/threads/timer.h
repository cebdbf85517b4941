/* CPU samples by a timer on each thread's own CPU clock. Such a timer fires only as its thread returns to
 * user mode, so it interrupts no call, charges kernel time to the caller, and does not survive exec. */
#pragma once
#include "agent/core/state/thread.h"

#define SW_NO_TIMER (-1)
#define SW_TIMER_GONE (-2)

enum sw_timer_role {
    SW_TIMER_SAMPLES,
    SW_TIMER_KERNEL_ONLY, /* a perf event has the thread's user time, and may not see the rest */
    SW_TIMER_RESTS,       /* a perf event has all of it */
    SW_TIMER_MUTED,       /* a signal would not be safe */
};

extern _Atomic int sw_timer_signal; /* 0 until it is chosen */

/* Context: hook. Chooses the timers' signal, once a thread has been created. No timer starts before this. */
void sw_timers_enable(void);

/* Context: hook. glibc puts its own handler back whenever a process that seemed to have one thread starts
 * another. */
void sw_timers_keep_handler(void);

/* Context: signal. The program is about to use SIGPROF itself, so timers that send it end for good. The
 * second form is for a call that waits for a set of signals. */
void sw_timers_yield(void);
void sw_timers_yield_if_in(const void *set);

/* Context: signal. The thread is about to change its mask, as by sigprocmask. Its timer rests while SIGPROF
 * is blocked: a tick left pending would interrupt sigsuspend, and be charged to whoever unblocks it. */
void sw_timer_follow_mask(int how, uint64_t mask);

SW_INLINE void sw_timer_mask_changing(int how, uint64_t mask)
{
    if (SW_UNLIKELY(sw_timer_signal != SW_SIGNAL))
        sw_timer_follow_mask(how, mask);
}

/* Context: watcher. Notes it if CPU time goes unsampled because threads block SIGPROF. */
void sw_timers_audit(void);

/* Context: hook. Ends all timers, for good. */
void sw_timers_disable(void);

/* Context: watcher. Sets the CPU time between samples for every thread, now and to come; 0 for none. */
void sw_timers_set_period(uint64_t period_ns);

/* Context: hook. */
void sw_timer_reset(struct sw_thread *thread);
void sw_timer_forked(struct sw_thread *thread);
void sw_timer_start(struct sw_thread *thread);
void sw_timer_stop(struct sw_thread *thread);
void sw_timer_mute(struct sw_thread *thread);
void sw_timer_unmute(struct sw_thread *thread);

/* Context: signal. Unblocks the timer's signal without a signal frame for what is pending. */
void sw_timer_unblock(void);

/* Context: watcher. A muted timer stays muted. */
void sw_timer_set_role(struct sw_thread *thread, enum sw_timer_role role);

/* Context: signal. The CPU time that a thread of this process has used; 0 if it is gone. */
uint64_t sw_thread_cpu_ns(int tid);
