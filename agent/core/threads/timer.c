#include "agent/core/threads/timer.h"

#include <errno.h>
#include <signal.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/sandbox.h"
#include "agent/core/base/text.h"
#include "agent/core/glibc/assumptions.h"
#include "agent/core/stacks/capture.h"
#include "agent/core/threads/sigprof.h"

/* The kernel's numbering of a thread's clocks. The first two advance by whole ticks. */
enum cpu_clock { USER_AND_KERNEL_TICKS, USER_TICKS, EXACT };
#define THREAD_CLOCK(tid, which) ((clockid_t)(~(unsigned)(tid) << 3 | 4U | (which)))
#define WHOLE_SHARE 1024U
#define NOTABLE_LOSS (50 * SW_MILLISECOND)

static atomic_bool enabled;
static _Atomic uint64_t period;
static uint64_t kernel_tick_ns = 4 * SW_MILLISECOND;
_Atomic int sw_timer_signal;

uint64_t sw_thread_cpu_ns(int tid)
{
    return sw_clock(THREAD_CLOCK(tid, EXACT));
}

/* The thread's time in the kernel since the last call. Ticks give only its share: on a busy machine a turn
 * that ends at a tick counts as a whole one, however late it began. */
static uint64_t take_kernel_ns(struct sw_thread *thread)
{
    uint64_t ticks_before = SW_PEEK(thread->ticks_ns), kernel_before = SW_PEEK(thread->kernel_ns),
             exact_before = SW_PEEK(thread->exact_ns);
    uint64_t ticks = sw_clock(THREAD_CLOCK(thread->tid, USER_AND_KERNEL_TICKS));
    uint64_t kernel = ticks - SW_MIN(sw_clock(THREAD_CLOCK(thread->tid, USER_TICKS)), ticks);
    uint64_t exact = sw_thread_cpu_ns(thread->tid);
    if (ticks == ticks_before)
        return 0;
    SW_POKE(thread->ticks_ns, ticks);
    SW_POKE(thread->kernel_ns, kernel);
    SW_POKE(thread->exact_ns, exact);
    if (ticks < ticks_before || kernel <= kernel_before || exact <= exact_before)
        return 0;
    uint64_t share = SW_MIN((kernel - kernel_before) * WHOLE_SHARE / (ticks - ticks_before), WHOLE_SHARE);
    return (exact - exact_before) * share / WHOLE_SHARE;
}

static uint64_t weight_of_tick(struct sw_thread *self, int overruns)
{
    bool is_first = self->awaits_first_tick;
    self->awaits_first_tick = false;
    if (atomic_load(&self->timer_role) == SW_TIMER_KERNEL_ONLY)
        return take_kernel_ns(self);
    uint64_t weight = SW_PEEK(self->timer_period_ns) * ((uint64_t)overruns + 1);
    /* A thread's first sample also stands for what it will run after its last, and for the brief threads that
     * no tick struck. */
    return is_first ? SW_MAX(weight, kernel_tick_ns) : weight;
}

/* The agent's code lies between its ELF header and its variables. */
extern const char agent_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static void watch_progress(struct sw_thread *self, uint64_t weight_ns, const ucontext_t *context)
{
    struct sw_spin *spin = &self->spin;
    struct sw_spin_sample sample = {.weight_ns = weight_ns, .state = sw_mix(sw_register_digest(context))};
    if (sw_after_system_call(context))
        sample.call = sw_system_call_outcome(context, &sample.result);
    /* Outside a marked call, a system call of the agent's is not made for the program. */
    if (!self->call.tag && sample.call >= (uintptr_t)agent_start && sample.call < (uintptr_t)&period)
        sample.call = 0;
    if (!sw_spin_add(spin, &sample))
        return;
    SW_POKE(spin->last_began_ns, spin->last_ended_ns);
    SW_POKE(spin->last_ended_ns, sw_now());
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (info->si_code != SI_TIMER) {
        sw_signal_pass_on(info, context);
        return;
    }
    struct sw_thread *self = sw_self;
    if (!self->real || !sw_agent_on())
        return;
    struct sw_sample_row sample = {.weight = weight_of_tick(self, info->si_overrun)};
    if (!sample.weight)
        return;
    SW_POKE(self->ticked_ns, SW_PEEK(self->ticked_ns) + sample.weight);
    if (atomic_load(&self->timer_role) == SW_TIMER_SAMPLES)
        watch_progress(self, sample.weight, context);
    struct sw_registers registers;
    sw_registers_of_signal(&registers, context);
    sw_capture_sample(self, SW_EVENT_CPU, &sample, &registers);
}

static bool may_send_sigprof(void)
{
    return sw_timer_signal != SW_SIGNAL && !sw_sigprof_is_given_back();
}

void sw_timers_keep_handler(void)
{
    sw_signal_take_over(on_signal);
    if (sw_sigprof_was_replaced())
        sw_timers_yield();
}

static void note_yielding(void)
{
    sw_note(SW_NOTE_FEATURE_OFF, "the CPU timers are off, because the program uses SIGPROF itself");
}

void sw_timers_enable(void)
{
    const struct sw_settings *settings = &sw_agent.settings;
    bool fast = sw_profiling(SW_EVENT_CPU) || sw_profiling(SW_EVENT_WALL);
    uint64_t hz = fast ? settings->cpu_hz : settings->cpu_background_hz;
    period = hz ? SW_SECOND / hz : 0;
    struct timespec tick = {0};
    if (!sw_agent.filtered && SW_SYSCALL(clock_getres, CLOCK_MONOTONIC_COARSE, &tick) == 0 &&
        tick.tv_nsec > 0)
        kernel_tick_ns = (uint64_t)tick.tv_nsec;
    bool by_33 = sw_assumption_needed(SW_GLIBC_SIGNAL_33) && settings->cpu_sample_signal == SW_SAMPLE_BY_33;
    sw_timer_signal = by_33 ? SW_SIGNAL : SIGPROF;
    enabled = by_33 || sw_sigprof_borrow(on_signal);
    if (!enabled)
        note_yielding();
}

static void end_timers(void)
{
    enabled = false;
    SW_EACH_THREAD(thread)
        if (sw_thread_running(thread))
            sw_timer_stop(thread);
}

void sw_timers_disable(void)
{
    end_timers();
    sw_sigprof_give_back(end_timers);
}

static void end_timers_for_program(void)
{
    end_timers();
    note_yielding();
}

/* The children of vfork and clone have no timers, and their actions are their own. */
void sw_timers_yield(void)
{
    if (!sw_timer_signal || (may_send_sigprof() && sw_in_own_process()))
        sw_sigprof_give_back(end_timers_for_program);
}

void sw_timers_yield_if_in(const void *set)
{
    uint64_t mask;
    if (may_send_sigprof() && sw_agent_prepare() && sw_in_own_process() &&
        sw_copy_checked(&mask, (uintptr_t)set, sizeof mask) && mask & SW_SIGPROF_BIT)
        sw_timers_yield();
}

/* Compares the thread's ticks with its CPU clock, which also shows blocking that no hook saw. `anew` is for a
 * timer whose plan is about to change. */
static void audit(struct sw_thread *thread, bool anew)
{
    static _Atomic uint64_t lost_earlier_ns;
    if (sw_timer_signal != SIGPROF || !enabled)
        return;
    uint64_t cpu = sw_thread_cpu_ns(thread->tid), every = period, ticked = SW_PEEK(thread->ticked_ns),
             covered = SW_PEEK(thread->audited_cpu_ns) + ticked;
    if (thread->timer >= 0 && thread->timer_role == SW_TIMER_SAMPLES && every && cpu > covered) {
        bool blocks = thread->blocks_sigprof;
        uint64_t lost = cpu - covered, chance = blocks && !ticked ? 0 : 4 * every + ticked / 4;
        if (lost + (blocks ? lost_earlier_ns : 0) > NOTABLE_LOSS + chance)
            sw_note(SW_NOTE_FEATURE_OFF, "some CPU time has no samples, because a thread blocks SIGPROF");
        if (anew && !chance)
            lost_earlier_ns += lost;
    }
    if (anew) {
        SW_POKE(thread->audited_cpu_ns, cpu);
        SW_POKE(thread->ticked_ns, 0);
    }
}

static void audit_all(bool anew)
{
    if (sw_timer_signal != SIGPROF)
        return;
    SW_EACH_THREAD(thread)
        if (sw_thread_running(thread))
            audit(thread, anew);
}

void sw_timers_audit(void)
{
    audit_all(false);
}

static uint64_t period_of(const struct sw_thread *thread)
{
    int role = thread->timer_role;
    bool blocked = sw_timer_signal == SIGPROF && thread->blocks_sigprof;
    return !blocked && (role == SW_TIMER_SAMPLES || role == SW_TIMER_KERNEL_ONLY) ? atomic_load(&period) : 0;
}

static void set_timer(struct sw_thread *thread, int timer, uint64_t every)
{
    struct itimerspec plan = {.it_interval = sw_timespec(every)};
    if (every) {
        SW_POKE(thread->timer_period_ns, every);
        /* A random start gives a brief thread its fair chance. The kernel looks at the timer only at its
         * ticks, so the start is rounded down to make up for the wait until the next one. */
        uint64_t start = sw_mix(sw_now() + (unsigned)timer) % every;
        plan.it_value = sw_timespec(1 + start - start % kernel_tick_ns);
    }
    SW_SYSCALL(timer_settime, timer, 0, &plan, NULL);
}

/* The thread and the watcher may both be changing the plan. */
static void arm(struct sw_thread *thread)
{
    for (int timer; (timer = atomic_load(&thread->timer)) >= 0;) {
        uint64_t every = period_of(thread);
        set_timer(thread, timer, every);
        if (every == period_of(thread))
            return;
    }
}

void sw_timer_follow_mask(int how, uint64_t mask)
{
    struct sw_thread *self = sw_self;
    if (!self->real)
        return;
    bool named = mask & SW_SIGPROF_BIT, blocks = named && how != SIG_UNBLOCK;
    bool applies = how == SIG_SETMASK || (named && (how == SIG_BLOCK || how == SIG_UNBLOCK));
    if (!applies || blocks == self->blocks_sigprof || !may_send_sigprof() || !sw_in_own_process())
        return;
    self->blocks_sigprof = blocks;
    arm(self);
}

void sw_timer_reset(struct sw_thread *thread)
{
    uint64_t mask = 0;
    if (may_send_sigprof())
        SW_SYSCALL(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
    thread->blocks_sigprof = mask & SW_SIGPROF_BIT;
    thread->awaits_first_tick = true;
    thread->spin = (struct sw_spin){.last_ended_ns = sw_now()};
    atomic_store(&thread->timer, SW_NO_TIMER);
    atomic_store(&thread->timer_role, SW_TIMER_SAMPLES);
}

/* A child inherits no timer, but keeps the signal stack that muted one. */
void sw_timer_forked(struct sw_thread *thread)
{
    if (thread != sw_self)
        return;
    atomic_store(&thread->timer, SW_NO_TIMER);
    if (thread->timer_role != SW_TIMER_MUTED)
        thread->timer_role = SW_TIMER_SAMPLES;
}

void sw_timer_start(struct sw_thread *thread)
{
    int none = SW_NO_TIMER, timer = 0, tid = SW_PEEK(thread->tid);
    if (!enabled || atomic_load(&thread->timer) != none)
        return;
    audit(thread, true);
    struct sigevent event = {.sigev_value = sw_sigprof_mark(),
                             .sigev_signo = sw_timer_signal,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = tid};
    long result = SW_SYSCALL(timer_create, THREAD_CLOCK(tid, EXACT), &event, &timer);
    if (result < 0) {
        if (result != -EINVAL) /* else the thread has just ended */
            sw_note(SW_NOTE_FEATURE_OFF, "some threads have no CPU timer: %s", sw_error_text(result));
        atomic_compare_exchange_strong(&thread->timer, &none, SW_TIMER_GONE);
    } else if (!atomic_compare_exchange_strong(&thread->timer, &none, timer)) {
        SW_SYSCALL(timer_delete, timer);
    } else if (enabled) {
        arm(thread);
    }
}

void sw_timer_stop(struct sw_thread *thread)
{
    audit(thread, true);
    int timer = atomic_exchange(&thread->timer, SW_TIMER_GONE);
    if (timer >= 0)
        SW_SYSCALL(timer_delete, timer);
}

void sw_timers_set_period(uint64_t period_ns)
{
    if (period == period_ns)
        return;
    audit_all(true);
    period = period_ns;
    SW_EACH_THREAD(thread)
        if (sw_thread_running(thread))
            arm(thread);
}

void sw_timer_mute(struct sw_thread *thread)
{
    atomic_store(&thread->timer_role, SW_TIMER_MUTED);
    arm(thread);
}

void sw_timer_unmute(struct sw_thread *thread)
{
    int muted = SW_TIMER_MUTED;
    if (thread->timer_role == muted)
        audit(thread, true);
    if (atomic_compare_exchange_strong(&thread->timer_role, &muted, SW_TIMER_SAMPLES))
        arm(thread);
}

void sw_timer_set_role(struct sw_thread *thread, enum sw_timer_role role)
{
    if (role == SW_TIMER_KERNEL_ONLY)
        take_kernel_ns(thread);
    audit(thread, true);
    int was = atomic_load(&thread->timer_role);
    if (was != SW_TIMER_MUTED && atomic_compare_exchange_strong(&thread->timer_role, &was, (int)role))
        arm(thread);
}

void sw_timer_unblock(void)
{
    uint64_t ours = SW_SIGNAL_BIT;
    struct timespec at_once = {0, 0};
    siginfo_t info = {0};
    while (SW_SYSCALL(rt_sigtimedwait, &ours, &info, &at_once, sizeof ours) == SW_SIGNAL)
        sw_signal_pass_on(&info, NULL);
    if (sw_sigprof_is_borrowed() && !sw_self->blocks_sigprof) {
        ours |= SW_SIGPROF_BIT;
        sw_sigprof_drop_tick();
    }
    SW_SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, sizeof ours);
}
