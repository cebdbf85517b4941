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
    _Atomic int wakes; /* the futex word that the thread sleeps on */
    atomic_bool busy, dismissed;
    _Atomic uint64_t waited_ns; /* in vain, for the call that is running */
} worker;

static __thread bool is_callback_thread;

int sw_callback_thread_tid(void)
{
    return worker.life > STARTING ? worker.tid : 0;
}

bool sw_callback_thread_is_idle(void)
{
    return !worker.busy;
}

bool sw_on_callback_thread(void)
{
    return is_callback_thread;
}

uint64_t sw_callback_thread_patience(uint64_t wanted_ns)
{
    return worker.busy && worker.waited_ns >= PATIENCE_FOR_ONE_CALL ? 0 : wanted_ns;
}

void sw_callback_thread_waited_in_vain(uint64_t ns)
{
    worker.waited_ns += ns;
}

void sw_callback_thread_wake(void)
{
    worker.wakes++;
    if (worker.life != ABSENT)
        sw_wake_all(&worker.wakes);
}

/* The program's handlers must not run on this thread, but a fault that is blocked would kill the process
 * unrecorded. */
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
    return worker.dismissed || atomic_compare_exchange_strong(&worker.life, &asked, LEAVING);
}

void sw_callback_thread_exit(void)
{
    if (!is_callback_thread)
        return;
    is_callback_thread = false;
    worker.busy = false;
    sw_callbacks_abandon();
    if (worker.life == SERVING && !worker.dismissed)
        sw_note(SW_NOTE_FEATURE_OFF, "a callback ended its thread, so none is called until another is added");
    sw_announce(&worker.life, ABSENT);
}

static void *serve(void *unused)
{
    is_callback_thread = true;
    block_signals(true);
    SW_SYSCALL(prctl, PR_SET_NAME, "selfwatch-calls");
    sw_agent.renames++;
    sw_thread_set_apart();
    worker.tid = (int)SW_SYSCALL(gettid);
    sw_announce(&worker.life, SERVING);
    for (int wakes = worker.wakes; !must_leave(); wakes = worker.wakes) {
        if (!sw_callbacks_pending()) {
            SW_SYSCALL(futex, &worker.wakes, FUTEX_WAIT_PRIVATE, wakes, NULL);
            continue;
        }
        worker.waited_ns = 0;
        worker.busy = true;
        block_signals(false);
        sw_callbacks_deliver_next();
        /* A callback has forked, and this is the child's main thread. */
        if (!is_callback_thread)
            return unused;
        block_signals(true);
        worker.busy = false;
    }
    sw_callback_thread_exit();
    return unused;
}

/* Uses the pthread_create that the program would call, since a sanitizer must know of a thread that runs its
 * code. */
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
    for (int life = ABSENT; !atomic_compare_exchange_strong(&worker.life, &life, STARTING); life = ABSENT)
        if (life == SERVING || is_callback_thread ||
            !sw_await_change(&worker.life, life, sw_now() + SW_SECOND))
            return true;
    uint64_t all = ~SW_SIGNAL_BIT, before = 0;
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    int error = create_thread();
    if (error)
        sw_announce(&worker.life, ABSENT);
    else
        sw_await_change(&worker.life, STARTING, SW_FOR_EVER);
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
    if (atomic_compare_exchange_strong(&worker.life, &serving, ASKED_TO_LEAVE)) {
        sw_callback_thread_wake();
        /* Only a callback is a reason to give up soon: an idle thread just waits for a CPU. */
        uint64_t deadline = sw_now() + sw_callback_thread_patience(patience_ns);
        uint64_t last_deadline = deadline + 5 * SW_SECOND;
        while (!sw_await_change(&worker.life, ASKED_TO_LEAVE, deadline) && !worker.busy &&
               deadline < last_deadline)
            deadline += 10 * SW_MILLISECOND;
        if (atomic_compare_exchange_strong(&worker.life, &asked, SERVING)) {
            sw_callback_thread_waited_in_vain(patience_ns);
            return false;
        }
        sw_await_change(&worker.life, LEAVING, last_deadline);
    }
    int tid = worker.life == ABSENT ? atomic_exchange(&worker.tid, 0) : 0;
    if (tid)
        sw_await_thread_gone(tid);
    return worker.life == ABSENT;
}

void sw_callback_thread_dismiss(void)
{
    worker.dismissed = true;
    sw_callback_thread_wake();
}

void sw_callback_thread_forked(void)
{
    is_callback_thread = false;
    worker = (__typeof__(worker)){0};
}
