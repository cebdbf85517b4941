#include "agent/core/threads/timer.h"

#include <errno.h>
#include <signal.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/stacks/capture.h"

/* The kernel's numbering of a thread's clocks. The first two advance by whole ticks. */
enum cpu_clock { USER_AND_KERNEL_TICKS, USER_TICKS, EXACT };
#define THREAD_CLOCK(tid, which) ((clockid_t)(~(unsigned)(tid) << 3 | 4U | (which)))
#define WHOLE_SHARE 1024U

static atomic_bool enabled;
static _Atomic uint64_t period;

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
    if (atomic_load(&self->timer_role) != SW_TIMER_KERNEL_ONLY)
        return SW_PEEK(self->timer_period_ns) * ((uint64_t)overruns + 1);
    return take_kernel_ns(self);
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
    struct sw_registers registers;
    sw_registers_of_signal(&registers, context);
    sw_capture_sample(self, SW_EVENT_CPU, &sample, &registers);
}

bool sw_timers_keep_handler(void)
{
    return sw_signal_take_over(on_signal);
}

bool sw_timers_enable(void)
{
    const struct sw_settings *settings = &sw_agent.settings;
    bool fast = sw_profiling(SW_EVENT_CPU) || sw_profiling(SW_EVENT_WALL);
    uint64_t hz = fast ? settings->cpu_hz : settings->cpu_background_hz;
    period = hz ? SW_SECOND / hz : 0;
    enabled = sw_timers_keep_handler();
    return atomic_load(&enabled);
}

void sw_timers_disable(void)
{
    enabled = false;
    SW_EACH_THREAD(thread)
        if (sw_thread_running(thread))
            sw_timer_stop(thread);
}

static void arm(struct sw_thread *thread)
{
    int timer = atomic_load(&thread->timer), role = atomic_load(&thread->timer_role);
    if (timer < 0)
        return;
    uint64_t every = role == SW_TIMER_SAMPLES || role == SW_TIMER_KERNEL_ONLY ? atomic_load(&period) : 0;
    struct itimerspec plan = {.it_interval = sw_timespec(every)};
    if (every) {
        SW_POKE(thread->timer_period_ns, every);
        /* A random start gives a brief thread its fair chance. */
        plan.it_value = sw_timespec(1 + sw_mix(sw_now() + (unsigned)timer) % every);
    }
    SW_SYSCALL(timer_settime, timer, 0, &plan, NULL);
}

void sw_timer_reset(struct sw_thread *thread)
{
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
    struct sigevent event = {
        .sigev_signo = SW_SIGNAL, .sigev_notify = SIGEV_THREAD_ID, ._sigev_un._tid = tid};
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
    int timer = atomic_exchange(&thread->timer, SW_TIMER_GONE);
    if (timer >= 0)
        SW_SYSCALL(timer_delete, timer);
}

void sw_timers_set_period(uint64_t period_ns)
{
    if (atomic_exchange(&period, period_ns) == period_ns)
        return;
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
    if (atomic_compare_exchange_strong(&thread->timer_role, &muted, SW_TIMER_SAMPLES))
        arm(thread);
}

void sw_timer_set_role(struct sw_thread *thread, enum sw_timer_role role)
{
    if (role == SW_TIMER_KERNEL_ONLY)
        take_kernel_ns(thread);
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
    SW_SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, sizeof ours);
}
