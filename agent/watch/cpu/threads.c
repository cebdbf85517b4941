#include "agent/watch/cpu/threads.h"

#include <errno.h>
#include <string.h>

#include "agent/core/locks/locks.h"
#include "agent/core/program/callback_thread.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/writer.h"

/* Whole stacks that the lock hooks may take between two looks. */
#define CAPTURES_IN_ALL 1024U
#define CAPTURES_EACH 64U

static void write_change(int tid, enum sw_thread_change change, uint64_t time_ns,
                         const char name[SW_THREAD_NAME_SIZE])
{
    struct sw_thread_row row = {.time_ns = time_ns, .tid = (uint32_t)tid, .change = change};
    memcpy(row.name, name, sizeof row.name);
    sw_write_record(SW_RECORD_THREADS, 0, NULL, &row, 1);
}

static bool read_name(struct sw_thread_watch *watch)
{
    char name[SW_THREAD_NAME_SIZE + 2] = "";
    long length = sw_proc_read_task(watch->tid, "comm", name, sizeof name);
    if (length <= 0)
        return false;
    name[length - 1] = '\0';
    bool changed = memcmp(watch->name, name, sizeof watch->name) != 0;
    memcpy(watch->name, name, sizeof watch->name);
    return changed;
}

void sw_thread_refresh_name(struct sw_thread *thread)
{
    if (read_name(&thread->watch))
        write_change(thread->watch.tid, SW_THREAD_RENAMED, sw_now(), thread->watch.name);
}

static void notice(struct sw_thread *thread)
{
    thread->watch = (struct sw_thread_watch){.birth = thread->birth, .tid = thread->tid};
    read_name(&thread->watch);
    write_change(thread->tid, thread->found ? SW_THREAD_FOUND : SW_THREAD_STARTED, thread->started_ns,
                 thread->watch.name);
    sw_timer_start(thread);
}

uint32_t sw_threads_notice(void)
{
    uint32_t running = 0;
    SW_EACH_THREAD(thread) {
        struct sw_thread_watch *watch = &thread->watch;
        if (watch->birth && !sw_thread_known(thread)) {
            write_change(watch->tid, SW_THREAD_ENDED, sw_now(), watch->name);
            watch->birth = 0;
        }
        if (!watch->birth && sw_thread_running(thread))
            notice(thread);
        running += watch->birth != 0;
    }
    return running;
}

void sw_threads_look(uint64_t now)
{
    uint32_t share = CAPTURES_IN_ALL / (sw_threads_notice() + 1),
             captures = SW_MAX(SW_MIN(share, CAPTURES_EACH), 4U);
    SW_EACH_THREAD(thread) {
        if (!sw_thread_known(thread))
            continue;
        sw_locks_allow_captures(thread, captures);
        /* A burst of I/O may be over, and then each call is to be timed again. */
        if (SW_PEEK(thread->io.to_skip))
            SW_POKE(thread->io.to_skip, 0);
        uint64_t tag = SW_PEEK(thread->call.tag);
        if (tag != thread->watch.call_tag) {
            thread->watch.call_tag = tag;
            thread->watch.call_seen_ns = now;
        }
    }
}

static void review(const struct sw_watcher_tick *tick)
{
    static uint32_t renames_seen;
    uint32_t renames = sw_agent.renames;
    uint64_t running = 0;
    sw_timers_audit();
    SW_EACH_THREAD(thread) {
        running += sw_thread_running(thread);
        if (renames != renames_seen && sw_thread_known(thread))
            sw_thread_refresh_name(thread);
    }
    renames_seen = renames;
    if (running <= tick->reading->value[SW_COUNTER_THREADS] + !!sw_callback_thread_tid())
        return;
    /* A thread ends unnoticed only if the agent first saw it after its destructors had run. */
    SW_EACH_THREAD(thread) {
        uint32_t birth = SW_PEEK(thread->birth);
        if (sw_thread_known(thread) && thread->found &&
            SW_SYSCALL(tgkill, sw_agent.pid, thread->watch.tid, 0) == -ESRCH && sw_thread_known(thread) &&
            thread->birth == birth)
            sw_thread_vanished(thread);
    }
}

void sw_thread_left_name(const struct sw_message *message)
{
    const char *name = (const char *)message->frames;
    SW_EACH_THREAD(thread)
        if (thread->watch.birth == message->sample.object) {
            memcpy(thread->watch.name, name, sizeof thread->watch.name);
            return;
        }
    write_change((int)message->sample.tid, SW_THREAD_STARTED, message->sample.time_ns, name);
    write_change((int)message->sample.tid, SW_THREAD_ENDED, sw_now(), name);
}

struct sw_thread_state_row sw_thread_state(struct sw_thread *thread)
{
    sw_thread_refresh_name(thread);
    struct sw_thread_state_row row = {.tid = (uint32_t)thread->watch.tid};
    memcpy(row.name, thread->watch.name, sizeof row.name);
    return row;
}

static void look(const struct sw_watcher_tick *tick)
{
    sw_threads_look(tick->now);
}

static void last_look(const struct sw_watcher_tick *tick)
{
    (void)tick;
    sw_timers_audit();
    sw_threads_notice();
}

const struct sw_feature sw_feature_threads = {.look = look, .interval = review, .last_look = last_look};
