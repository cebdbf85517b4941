#include "agent/watch/control.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "agent/core/base/futex.h"
#include "agent/core/base/notes.h"
#include "agent/core/base/private_heap.h"
#include "agent/core/base/real.h"
#include "agent/core/base/text.h"
#include "agent/core/calls/call_log.h"
#include "agent/core/glibc/single_threaded.h"
#include "agent/core/stacks/queue.h"
#include "agent/core/threads/fatal.h"
#include "agent/core/threads/pauses.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/cpu/stops.h"
#include "agent/watch/own_descriptors.h"
#include "agent/watch/process/proc.h"
#include "agent/watch/record/handover.h"
#include "agent/watch/record/recording_file.h"
#include "agent/watch/record/ring_writer.h"
#include "agent/watch/record/writer.h"
#include "agent/watch/totals/counters.h"
#include "agent/watch/watcher.h"

#define STACK_SIZE (256 * SW_KIB)
#define MAX_STACK_SIZE (1024 * SW_MIB)

SW_REAL_SLOT(pthread_create);
SW_REAL_SLOT(pthread_join);
SW_REAL_SLOT(__pthread_get_minstack);

static struct {
    _Atomic int owner; /* tid */
    _Atomic int request;
    _Atomic int ready; /* the thread has its own descriptors */
    struct sw_end_head end;
    bool running;
    pthread_t thread;
    int tid;
    struct sw_fd_stash stash;
} control;

extern void sw_thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak));
static void (*ignore_races_begin)(const char *file, int line),
    (*ignore_races_end)(const char *file, int line);

/* A ThreadSanitizer that comes after the agent knows of the watcher, and sees its calls of memcpy and the
 * like but not its atomics. It would take all that the program hands over for a race. */
static void find_thread_sanitizer(void)
{
    if (!sw_thread_sanitizer || ignore_races_begin)
        return;
    ignore_races_end = dlsym(RTLD_NEXT, "AnnotateIgnoreWritesEnd");
    ignore_races_begin = ignore_races_end ? dlsym(RTLD_NEXT, "AnnotateIgnoreWritesBegin") : NULL;
}

void sw_control_reset(void)
{
    /* A fork came while the watcher thread was stopped. */
    if (control.owner)
        sw_fd_stash_close(&control.stash);
    control = (__typeof__(control)){.stash.fd = -1};
    sw_agent.watcher_tid = 0;
    sw_proc_directory = -1;
}

bool sw_control_lock(uint64_t timeout_ns)
{
    int tid = (int)SW_SYSCALL(gettid);
    uint64_t deadline = sw_now() + timeout_ns;
    if (control.owner == tid)
        return false;
    sw_fatal_hold();
    for (int owner = 0; !atomic_compare_exchange_strong(&control.owner, &owner, tid); owner = 0)
        if (!sw_await_change(&control.owner, owner, deadline)) {
            sw_fatal_release();
            return false;
        }
    return true;
}

void sw_control_unlock(void)
{
    atomic_store(&control.owner, 0);
    SW_SYSCALL(futex, &control.owner, FUTEX_WAKE_PRIVATE, 1);
    sw_fatal_release();
}

static void take_from_stash(void)
{
    int fds[SW_FD_STASH_SLOTS] = {-1, -1, -1};
    sw_fd_stash_take(&control.stash, fds);
    sw_recording_fd = fds[0];
    sw_proc_directory = fds[1];
    sw_ring_fd = fds[2];
}

static void serve(enum sw_watcher_request request)
{
    switch (request) {
    case SW_REQUEST_NONE:
        sw_watcher_work();
        break;
    case SW_REQUEST_COLLECT:
        sw_watcher_collect();
        break;
    case SW_REQUEST_OWN_CAPTURES:
        sw_watcher_serve_own_captures();
        break;
    case SW_REQUEST_OPEN_FILES:
        sw_watcher_open_files();
        break;
    case SW_REQUEST_END:
        sw_watcher_conclude();
        sw_watcher_write_end(control.end.kind, control.end.status);
        break;
    case SW_REQUEST_RESUME:
        sw_watcher_resume();
        break;
    case SW_REQUEST_SHRINK:
        sw_watcher_collect();
        sw_queue_shrink();
        sw_call_log_shrink();
        sw_private_heap_shrink();
        break;
    case SW_REQUEST_STEP_ASIDE:
        sw_watcher_pause();
        sw_fd_stash_put(&control.stash, (int[]){sw_recording_fd, sw_proc_directory, sw_ring_fd});
        sw_counters_watcher_ends();
        break;
    case SW_REQUEST_SWITCH_OFF:
        sw_watcher_conclude();
        sw_writer_flush();
        sw_queue_close();
        sw_call_log_shrink();
        break;
    }
}

static void *watch(void *unused)
{
    sw_self = &sw_ignored_thread;
    sw_arithmetic_begin(&(uint64_t){0});
    uint64_t all = ~0ULL, ours = SW_SIGNAL_BIT;
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    SW_SYSCALL(prctl, PR_SET_NAME, SW_WATCHER_NAME);
    control.tid = (int)SW_SYSCALL(gettid);
    if (!sw_own_descriptors_take(control.stash.fd)) {
        sw_agent.tally->sandboxed++;
        sw_agent.phase = SW_OFF;
        sw_announce(&control.ready, true);
        SW_SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, sizeof ours);
        return unused;
    }
    take_from_stash();
    if (control.stash.fd >= 0)
        SW_SYSCALL(close, control.stash.fd);
    sw_proc_open();
    sw_agent.wake_sent = false;
    sw_agent.watcher_tid = control.tid;
    sw_stops_begin();
    sw_announce(&control.ready, true);

    if (ignore_races_begin)
        ignore_races_begin(__FILE__, __LINE__);
    for (enum sw_watcher_request request = SW_REQUEST_NONE; request < SW_REQUEST_STEP_ASIDE;) {
        if (!control.request)
            sw_watcher_sleep();
        request = control.request;
        if (!request && sw_watcher_must_leave()) {
            sw_agent_turn_off();
            request = SW_REQUEST_SWITCH_OFF;
        }
        serve(request);
        if (request >= SW_REQUEST_STEP_ASIDE)
            sw_agent.watcher_tid = 0;
        if (request)
            sw_announce(&control.request, SW_REQUEST_NONE);
    }
    if (ignore_races_begin)
        ignore_races_end(__FILE__, __LINE__);
    /* A setuid that is under way waits for this thread to take the signal. */
    SW_SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, sizeof ours);
    /* Nobody will join this thread, and glibc's thread exit is unsafe while glibc takes the process to be
     * single-threaded. */
    if (sw_watcher_must_leave())
        SW_SYSCALL(exit, 0);
    return unused;
}

/* The program's thread-local variables come out of every stack. */
static size_t static_tls_size(const pthread_attr_t *attributes)
{
    size_t (*min_stack)(const pthread_attr_t *) = sw_real_function(&sw_real___pthread_get_minstack);
    return min_stack ? min_stack(attributes) : 0;
}

static int create_thread(void)
{
    __typeof__(pthread_create) *create = sw_real_function(&sw_real_pthread_create);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = EINVAL;
    for (size_t size = STACK_SIZE + static_tls_size(&attributes); error == EINVAL && size <= MAX_STACK_SIZE;
         size *= 2) {
        pthread_attr_setstacksize(&attributes, size);
        error = create(&control.thread, &attributes, watch, NULL);
    }
    pthread_attr_destroy(&attributes);
    return error;
}

int sw_control_start(void)
{
    uint64_t all = ~SW_SIGNAL_BIT, before = 0;
    struct sw_thread *self = sw_enter();
    control.ready = false;
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    bool alone = sw_is_single_threaded();
    find_thread_sanitizer();
    int error = sw_own_descriptors_create_thread(create_thread);
    sw_timers_keep_handler();
    if (alone)
        sw_single_threaded_restore();
    before &= ~SW_SIGNAL_BIT;
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    if (self)
        sw_leave(self);
    control.running = !error;
    /* Until the new thread is ready it may hold copies of the program's descriptors. */
    if (control.running) {
        sw_await_change(&control.ready, false, SW_FOR_EVER);
        sw_fd_stash_close(&control.stash);
    }
    return error;
}

bool sw_control_request(enum sw_watcher_request request, uint64_t timeout_ns)
{
    uint64_t began = sw_now(), deadline = began + timeout_ns;
    int earlier = control.request;
    if (!control.running || (earlier && !sw_await_change(&control.request, earlier, deadline)))
        return false;
    control.request = (int)request;
    sw_agent.wake_sent = false;
    sw_wake_watcher();
    bool served = sw_await_change(&control.request, (int)request, deadline);
    sw_pause_end(SW_PAUSE_AGENT, began, 0);
    return served;
}

bool sw_control_end(enum sw_end_kind kind, int status, uint64_t timeout_ns)
{
    control.end = (struct sw_end_head){kind, status};
    return sw_control_request(SW_REQUEST_END, timeout_ns);
}

static void join(void)
{
    int cancel_state;
    __typeof__(pthread_join) *real_join = sw_real_function(&sw_real_pthread_join);
    struct sw_thread *self = sw_enter();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    real_join(control.thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    if (self)
        sw_leave(self);
    sw_await_thread_gone(control.tid);
}

bool sw_control_stop(enum sw_watcher_request request, uint64_t timeout_ns)
{
    if (!sw_agent.watcher_tid)
        return false;
    if (request == SW_REQUEST_STEP_ASIDE)
        sw_fd_stash_open(&control.stash);
    bool stopped = sw_control_request(request, timeout_ns);
    control.running = false;
    if (stopped) {
        join();
        return true;
    }
    /* The watcher hangs in the kernel, and is to end by itself when it comes out. */
    sw_note(SW_NOTE_AGENT_OFF, "the agent switched off, because the watcher did not answer in time");
    sw_agent_turn_off();
    sw_fd_stash_close(&control.stash);
    sw_watcher_dismiss();
    return false;
}

void sw_control_abandon(void)
{
    take_from_stash();
    sw_ring_close();
    if (sw_recording_fd >= 0) {
        sw_writer_flush();
        SW_SYSCALL(close, sw_recording_fd);
    }
    if (sw_proc_directory >= 0)
        SW_SYSCALL(close, sw_proc_directory);
    sw_fd_stash_close(&control.stash);
}
