/* Start-up, fork and the end, and what the hooks ask of the watcher in between. Context: hook. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/real.h"
#include "agent/core/base/text.h"
#include "agent/core/glibc/layout.h"
#include "agent/core/glibc/single_threaded.h"
#include "agent/core/heap/allocator.h"
#include "agent/core/heap/heap_sampler.h"
#include "agent/core/locks/lock_orders.h"
#include "agent/core/program/callback_thread.h"
#include "agent/core/program/callbacks.h"
#include "agent/core/program/meters.h"
#include "agent/core/program/own_pauses.h"
#include "agent/core/setup.h"
#include "agent/core/state/run.h"
#include "agent/core/threads/fatal.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/control.h"
#include "agent/watch/cpu/breakpoints.h"
#include "agent/watch/inspect/unwind_probe.h"
#include "agent/watch/io/call_profile.h"
#include "agent/watch/process/modules.h"
#include "agent/watch/process/own_host.h"
#include "agent/watch/record/files.h"
#include "agent/watch/record/identity.h"
#include "agent/watch/watcher.h"

/* Long enough for a snapshot of millions of blocks; it runs out only if the disk hangs. */
#define TIMEOUT (5 * SW_SECOND)
#define BRIEF_TIMEOUT (700 * SW_MICROSECOND)
#define CALLBACK_TIMEOUT (250 * SW_MILLISECOND)
#define REST_AFTER_NO_ANSWER (30 * SW_SECOND)

SW_REAL_SLOT(exit);

static atomic_bool ended, awaiting_watcher;

/* No signal handler may run during a request: one that jumped away or waited for this thread would keep the
 * lock for good. */
static bool ask(enum sw_watcher_request request, uint64_t timeout_ns)
{
    uint64_t all = ~SW_SIGNAL_BIT, before = 0;
    SW_SYSCALL(rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    bool served = false;
    if (sw_control_lock(timeout_ns)) {
        served = sw_control_request(request, timeout_ns);
        sw_control_unlock();
    }
    SW_SYSCALL(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    return served;
}

/* A watcher that hangs must not slow every thread's start. */
static void await_named_events(void)
{
    static _Atomic uint64_t not_before_ns;
    if (sw_now() >= not_before_ns && !ask(SW_REQUEST_COLLECT, SW_SECOND))
        not_before_ns = sw_now() + REST_AFTER_NO_ANSWER;
}

static void start_watcher(void)
{
    sw_control_reset();
    sw_watcher_reset();
    int error = sw_control_start();
    if (error) {
        bool refused = sw_agent.filtered && (error == EPERM || error == ENOSYS);
        ++*(refused ? &sw_agent.tally->sandboxed : &sw_agent.tally->threadless);
        sw_agent_turn_off();
    } else {
        sw_timers_enable();
        if (sw_self->real)
            sw_timer_start(sw_self);
    }
    if (sw_agent_on() &&
        (sw_agent.settings.watch_profile >> SW_FIRST_NAMED_EVENT || *sw_agent.settings.watch_begin))
        await_named_events();
}

static void before_fork(void)
{
    if (!sw_agent_on())
        return;
    sw_agent.tally->children++;
    sw_probe_before_fork();
}

static void after_fork_in_parent(void)
{
    if (sw_agent_on())
        sw_probe_after_fork(false);
}

/* The program's own fork handlers may still hold its allocator's locks, so the thread starts later. */
static void after_fork_in_child(void)
{
    sw_single_threaded_forked();
    sw_callbacks_forked();
    if (!sw_agent_on())
        return;
    if (!sw_agent.settings.watch_children || SW_PEEK(sw_agent.lifecycle) == NULL) {
        sw_agent.phase = SW_OFF;
        sw_fatal_withdraw();
        return;
    }
    /* A signal may come at any moment, and must not find the parent's watcher. */
    ended = false;
    awaiting_watcher = true;
    sw_control_reset();
    sw_core_forked();
    sw_probe_after_fork(true);
    sw_watcher_forked();
}

static void resume_callbacks(void)
{
    if (sw_agent_on() && sw_callbacks_exist())
        sw_callback_thread_start();
}

static void forked(void)
{
    if (!awaiting_watcher)
        return;
    sw_identity_forked();
    start_watcher();
    awaiting_watcher = false;
    resume_callbacks();
}

/* For a process that has just been forbidden its files. */
static bool is_recorded_for_meters(void)
{
    if (!sw_meters_were_used() || ended || sw_agent.tally->metered++ >= SW_MAX_METERED_BRIEF)
        return false;
    sw_files_allow();
    return true;
}

static void record_end(enum sw_end_kind kind, int status)
{
    /* An exec alone needs no recording, since the next image has its own. */
    bool must_record = (kind == SW_END_SIGNAL && sw_is_fault(status)) || sw_chains_may_invert() ||
                       sw_breakpoints_placed() || sw_own_pause_was_long() ||
                       (kind != SW_END_EXEC && sw_process()->flags & SW_PROCESS_ROOT);
    if (awaiting_watcher || (!must_record && !sw_call_profile_needs_recording(kind) && sw_files_forbid() &&
                             !is_recorded_for_meters())) {
        sw_agent.tally->brief += !atomic_exchange(&ended, true) && kind != SW_END_EXEC;
    } else if (sw_control_lock(TIMEOUT)) {
        /* Under the lock, so that a second thread to leave waits for the first one's record. */
        uint64_t began_ns = sw_now();
        if (!atomic_exchange(&ended, true) && !sw_control_end(kind, status, TIMEOUT))
            sw_agent.tally->unfinished += sw_now() - began_ns >= TIMEOUT;
        sw_control_unlock();
    }
}

static void ending(enum sw_end_kind kind, int status)
{
    sw_agent.tally->children += kind == SW_END_EXEC;
    sw_fatal_give_way();
    record_end(kind, status);
    sw_fatal_give_way();
}

static void exec_failed(void)
{
    ended = false;
    if (sw_files_forbid())
        sw_files_allow();
    else
        ask(SW_REQUEST_RESUME, TIMEOUT);
}

static void open_files(void)
{
    ask(SW_REQUEST_OPEN_FILES, TIMEOUT);
}

static void collect(void)
{
    ask(SW_REQUEST_COLLECT, BRIEF_TIMEOUT);
}

static void serve_own_captures(void)
{
    ask(SW_REQUEST_OWN_CAPTURES, TIMEOUT);
}

static bool stop_watcher(void)
{
    if (!sw_control_lock(TIMEOUT))
        return false;
    bool stopped = sw_control_stop(SW_REQUEST_STEP_ASIDE, TIMEOUT);
    if (!stopped)
        sw_control_unlock();
    return stopped;
}

/* The callback thread is restarted only with the program's last thread: among others, one thread's
 * confinement does not concern it. */
static bool step_aside(void)
{
    if (sw_threads_living() <= 1 && !sw_on_callback_thread() && !sw_callback_thread_stop(CALLBACK_TIMEOUT))
        sw_note(SW_NOTE_INFO,
                "a callback was running while the program confined its thread, so the callbacks' "
                "thread was left as it was");
    bool stopped = stop_watcher();
    if (!stopped)
        resume_callbacks();
    return stopped;
}

static void step_back(void)
{
    int error = sw_control_start();
    if (error) {
        sw_note(SW_NOTE_AGENT_OFF,
                "the agent switched off, because the process can no longer start a thread: %s",
                sw_error_text(-error));
        sw_agent_turn_off();
        sw_control_abandon();
    } else if (sw_agent.named_events) {
        sw_control_request(SW_REQUEST_COLLECT, SW_SECOND);
    }
    sw_control_unlock();
    resume_callbacks();
}

static void switch_off(const char *why)
{
    sw_note(SW_NOTE_AGENT_OFF, "the agent switched off, because %s", why);
    sw_callback_thread_stop(CALLBACK_TIMEOUT);
    bool locked = sw_control_lock(TIMEOUT);
    sw_agent_turn_off();
    if (locked) {
        sw_control_stop(SW_REQUEST_SWITCH_OFF, TIMEOUT);
        sw_control_unlock();
    }
}

/* Threads that have just ended take a moment to go. The main thread is counted for as long as any other
 * lives. */
static bool unmet_threads_remain(void)
{
    nlink_t expected = 4U + (SW_SYSCALL(gettid) != sw_agent.pid) + (sw_callback_thread_tid() != 0);
    struct stat tasks = {0};
    for (int naps = 0; naps < 200; naps++) {
        if (SW_SYSCALL(newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) < 0 || tasks.st_nlink <= expected)
            return false;
        sw_nap(100 * SW_MICROSECOND);
    }
    return true;
}

/* The process ends with its last thread, and that must not be ours. */
static void last_thread_ending(void)
{
    bool callback_hangs = !sw_callback_thread_stop(CALLBACK_TIMEOUT);
    if (sw_threads_living()) { /* a callback has started one */
        resume_callbacks();
        return;
    }
    if (unmet_threads_remain()) {
        switch_off("the only threads left are ones that it did not see begin");
        return;
    }
    /* Exits as the C library would if this were the last thread. */
    if (callback_hangs)
        ((void (*)(int))sw_real_function(&sw_real_exit))(0);
    ending(SW_END_EXIT, 0);
    if (stop_watcher()) {
        sw_agent_turn_off();
        sw_control_abandon();
        sw_control_unlock();
    }
}

static void address_space_limited(uint64_t limit)
{
    if (limit < SW_AMPLE_ADDRESS_SPACE && !atomic_exchange(&sw_agent.short_of_space, true))
        ask(SW_REQUEST_SHRINK, TIMEOUT);
    if (limit < SW_MIN_ADDRESS_SPACE) {
        switch_off("the program limited its address space to less than 48 MiB");
    }
}

static const struct sw_lifecycle lifecycle = {
    .forked = forked,
    .ending = ending,
    .exec_failed = exec_failed,
    .open_files = open_files,
    .collect = collect,
    .step_aside = step_aside,
    .step_back = step_back,
    .switch_off = switch_off,
    .thread_began = await_named_events,
    .last_thread_ending = last_thread_ending,
    .address_space_limited = address_space_limited,
    .serve_own_captures = serve_own_captures,
};

/* Registered before the C library registers the destructors, so it runs after them all. */
static void at_exit(int status, void *unused)
{
    (void)unused;
    if (sw_lifecycle())
        ending(SW_END_EXIT, status & 0xff);
}

static int count_tls_module(struct dl_phdr_info *module, size_t size, void *count)
{
    (void)size;
    *(size_t *)count += module->dlpi_tls_modid != 0;
    return 0;
}

/* The bytes that the loaded modules add to each thread's table of thread-local storage. */
static size_t tls_table_size(void)
{
    size_t count = 0;
    if (!sw_heap_gap())
        dl_iterate_phdr(count_tls_module, &count);
    return count * SW_TLS_ENTRY_SIZE;
}

/* What the libraries allocate and lock as they load is not charged to the program. */
static void load_libraries(struct sw_thread *self)
{
    sw_self = &sw_ignored_thread;
    size_t without_agent = tls_table_size() - SW_TLS_ENTRY_SIZE;
    sw_modules_init();
    sw_probe_load();
    if (sw_agent.settings.watch_allocator == SW_ALLOCATOR_MIMALLOC)
        sw_allocator_use_mimalloc();
    sw_heap_tls_surplus = tls_table_size() - without_agent;
    sw_self = self;
}

__attribute__((constructor)) static void start(int argument_count, char **arguments)
{
    (void)argument_count;
    int saved_errno = errno;
    /* A library's constructor may have forked. */
    struct sw_thread *self = sw_agent_prepare() && sw_in_own_process() ? sw_enter() : NULL;
    if (self) {
        sw_host = &sw_own_host;
        if (!sw_agent.run.inherited)
            sw_run_begin();
        sw_identity_init(arguments);
        sw_breakpoints_init();
        on_exit(at_exit, NULL);
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
        load_libraries(self);
        sw_agent.lifecycle = &lifecycle;
        start_watcher();
        if (sw_agent_on() && sw_agent.settings.kinds[SW_INCIDENT_CRASH].enabled)
            sw_fatal_stand_in();
        sw_leave(self);
    }
    errno = saved_errno;
}
