#include "agent/core/program/callback_thread.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "agent/core/base/futex.h"
#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/program/callbacks.h"
#include "agent/core/threads/fatal.h"

#define PATIENCE_FOR_ONE_CALL (2 * SW_SECOND)

enum life { ABSENT, STARTING, SERVING, ASKED_TO_LEAVE, LEAVING };

static struct {
    _Atomic int life, tid;
    _Atomic int calls; /* changes with every call for its attention */
    atomic_bool busy, dismissed;
    _Atomic uint64_t waited_ns; /* in vain, for the call that is running */
} caller;

static __thread bool is_callback_thread;

int sw_callback_thread_tid(void)
{
    return caller.life > STARTING ? caller.tid : 0;
}

bool sw_callback_thread_is_idle(void)
{
    return !caller.busy;
}

bool sw_on_callback_thread(void)
{
    return is_callback_thread;
}

uint64_t sw_callback_thread_patience(uint64_t wanted_ns)
{
    return caller.busy && caller.waited_ns >= PATIENCE_FOR_ONE_CALL ? 0 : wanted_ns;
}

void sw_callback_thread_waited_in_vain(uint64_t ns)
{
    caller.waited_ns += ns;
}

void sw_callback_thread_wake(void)
{
    caller.calls++;
    if (caller.life != ABSENT)
        sw_wake_all(&caller.calls);
}

/* The program's handlers must not run here, but a fault that is blocked would kill without a word. */
static void block_signals(bool faults_too)
{
    uint64_t mask = ~SW_SIGNAL_BIT;
    for (int signal = 1; !faults_too && signal <= SIGSYS; signal++)
        mask &= ~((uint64_t)sw_is_fault(signal) << (signal - 1));
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

static bool must_leave(void)
{
    int asked = ASKED_TO_LEAVE;
    return caller.dismissed || atomic_compare_exchange_strong(&caller.life, &asked, LEAVING);
}

void sw_callback_thread_exit(void)
{
    if (!is_callback_thread)
        return;
    is_callback_thread = false;
    caller.busy = false;
    sw_callbacks_abandon();
    if (caller.life == SERVING && !caller.dismissed)
        sw_note(SW_NOTE_FEATURE_OFF, "a callback ended its thread, so none is called until another is added");
    sw_announce(&caller.life, ABSENT);
}

static void *serve(void *unused)
{
    is_callback_thread = true;
    block_signals(true);
    SW_SYSCALL(prctl, PR_SET_NAME, "selfwatch-calls");
    sw_agent.renames++;
    sw_thread_set_apart();
    caller.tid = (int)SW_SYSCALL(gettid);
    sw_announce(&caller.life, SERVING);
    for (int calls = caller.calls; !must_leave(); calls = caller.calls) {
        if (!sw_callbacks_pending()) {
            SW_SYSCALL(futex, &caller.calls, FUTEX_WAIT_PRIVATE, calls, NULL);
            continue;
        }
        caller.waited_ns = 0;
        caller.busy = true;
        block_signals(false);
        sw_callbacks_deliver_next();
        /* A callback has forked, and this is the child's main thread. */
        if (!is_callback_thread)
            return unused;
        block_signals(true);
        caller.busy = false;
    }
    sw_callback_thread_exit();
    return unused;
}

/* By the function that the program would call, since a sanitizer must know of a thread that runs its code. */
static int create_thread(void)
{
    static __typeof__(pthread_create) *_Atomic create;
    if (!create)
        create =
            dlsym(dlopen(NULL, RTLD_LAZY), "pthread_create"); /* RTLD_DEFAULT would begin with the agent */
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int error = create(&thread, &attributes, serve, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

bool sw_callback_thread_start(void)
{
    for (int life = ABSENT; !atomic_compare_exchange_strong(&caller.life, &life, STARTING); life = ABSENT)
        if (life == SERVING || is_callback_thread ||
            !sw_await_change(&caller.life, life, sw_now() + SW_SECOND))
            return true;
    uint64_t all = ~SW_SIGNAL_BIT, before = 0;
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    int error = create_thread();
    if (error)
        sw_announce(&caller.life, ABSENT);
    else
        sw_await_change(&caller.life, STARTING, SW_FOR_EVER);
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    if (error)
        sw_note(SW_NOTE_FEATURE_OFF, "callbacks are not called, because their thread cannot be started: %s",
                sw_error_text(-error));
    return !error;
}

bool sw_callback_thread_stop(uint64_t patience_ns)
{
    if (is_callback_thread)
        return false;
    int serving = SERVING, asked = ASKED_TO_LEAVE;
    if (atomic_compare_exchange_strong(&caller.life, &serving, ASKED_TO_LEAVE)) {
        sw_callback_thread_wake();
        /* Only a callback is a reason to give up soon: an idle thread just waits for a CPU. */
        uint64_t deadline = sw_now() + sw_callback_thread_patience(patience_ns);
        uint64_t last_deadline = deadline + 5 * SW_SECOND;
        while (!sw_await_change(&caller.life, ASKED_TO_LEAVE, deadline) && !caller.busy &&
               deadline < last_deadline)
            deadline += 10 * SW_MILLISECOND;
        if (atomic_compare_exchange_strong(&caller.life, &asked, SERVING)) {
            sw_callback_thread_waited_in_vain(patience_ns);
            return false;
        }
        sw_await_change(&caller.life, LEAVING, last_deadline);
    }
    int tid = caller.life == ABSENT ? atomic_exchange(&caller.tid, 0) : 0;
    if (tid)
        sw_await_thread_gone(tid);
    return caller.life == ABSENT;
}

void sw_callback_thread_dismiss(void)
{
    caller.dismissed = true;
    sw_callback_thread_wake();
}

void sw_callback_thread_forked(void)
{
    is_callback_thread = false;
    caller = (__typeof__(caller)){0};
}
