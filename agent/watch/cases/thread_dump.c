#include "agent/watch/cases/thread_dump.h"

#include <fcntl.h>
#include <string.h>

#include "agent/core/base/text.h"
#include "agent/core/program/callback_thread.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/io/wait_targets.h"
#include "agent/watch/locks/holders.h"
#include "agent/watch/locks/wait_map.h"
#include "agent/watch/process/proc.h"
#include "agent/watch/record/writer.h"

/* Two ticks of the slowest kernel. */
#define SURELY_SAMPLED (20 * SW_MILLISECOND)
#define TRIES_FOR_A_STACK 3

struct clock {
    int tid;
    uint64_t cpu_ns;
};

struct dump {
    struct sw_holders holders;
    struct sw_wait_evidence evidence;
};

void sw_thread_dump_begin(struct sw_vector *clocks)
{
    SW_EACH_THREAD(thread) {
        struct clock *clock = sw_thread_known(thread) ? SW_VECTOR_ADD(clocks, struct clock) : NULL;
        if (clock)
            *clock = (struct clock){thread->watch.tid, sw_thread_cpu_ns(thread->watch.tid)};
    }
}

bool sw_thread_dump_is_ripe(const struct sw_vector *clocks)
{
    for (size_t i = 0; i < SW_VECTOR_COUNT(clocks, struct clock); i++) {
        const struct clock *clock = &SW_VECTOR_ITEMS(clocks, struct clock)[i];
        struct sw_blocked blocked;
        if (sw_thread_cpu_ns(clock->tid) < clock->cpu_ns + SURELY_SAMPLED &&
            sw_thread_activity(clock->tid, &blocked) == SW_RUNNING)
            return false;
    }
    return true;
}

static void add_orphan_once(struct dump *dump, const struct sw_orphan *orphan)
{
    const struct sw_vector *states = &dump->evidence.states;
    for (size_t i = 0; i < SW_VECTOR_COUNT(states, struct sw_thread_state_row); i++) {
        const struct sw_thread_state_row *row = &SW_VECTOR_ITEMS(states, struct sw_thread_state_row)[i];
        if (row->tid == (uint32_t)orphan->tid && row->flags == orphan->fate)
            return;
    }
    sw_evidence_add_orphan(&dump->evidence, orphan);
}

static void find_owner(struct dump *dump, const struct sw_wait *wait, struct sw_thread_state_row *row)
{
    struct sw_vector owners = {0};
    const struct sw_orphan *orphan = sw_holders_find(&dump->holders, wait->kind, wait->object, &owners);
    if (orphan) {
        row->owner = (uint32_t)orphan->tid;
        row->flags |= SW_STATE_OWNER_GONE;
        add_orphan_once(dump, orphan);
    } else if (owners.size) {
        row->owner = (uint32_t)SW_VECTOR_ITEMS(&owners, struct sw_thread *)[0]->tid;
    }
    sw_vector_free(&owners);
}

static void describe_wait(struct dump *dump, struct sw_thread *thread, struct sw_thread_state_row *row)
{
    struct sw_wait wait;
    if (!sw_wait_of_suspect(thread, &wait))
        return;
    row->wait_kind = (uint8_t)wait.kind;
    row->waited_ns = wait.since_ns ? sw_now() - wait.since_ns : 0;
    if (!wait.since_is_exact)
        row->flags |= SW_STATE_WAITED_AT_LEAST;
    if (!SW_WANTS_AN_OBJECT(wait.kind))
        return;
    row->object = sw_write_object(wait.object);
    if (sw_wait_has_owner(wait.kind))
        find_owner(dump, &wait, row);
}

/* Returns the flag for its state. */
static uint16_t find_stack(int tid, struct sw_thread *thread, struct sw_backtrace *trace)
{
    enum sw_activity activity = SW_UNSEEN;
    bool found = false;
    for (int try = 0; try < TRIES_FOR_A_STACK && !found; try++) {
        struct sw_blocked blocked;
        activity = sw_thread_activity(tid, &blocked);
        found = sw_blocked_trace_of(tid, thread, trace);
    }
    if (!found)
        trace->count = 0;
    return activity == SW_RUNNING   ? SW_STATE_SEEN_RUNNING
           : activity == SW_BLOCKED ? SW_STATE_SEEN_BLOCKED
                                    : 0;
}

static bool visit_thread(int directory, const char *name, void *context)
{
    (void)directory;
    static struct sw_backtrace trace;
    struct dump *dump = context;
    int tid = (int)sw_take_number(&name, 10);
    if (tid == sw_agent.watcher_tid || sw_proc_is_ended_main_thread(tid) ||
        (tid == sw_callback_thread_tid() && sw_callback_thread_is_idle()))
        return true;
    struct sw_thread *thread = sw_holders_thread(&dump->holders, tid);
    struct sw_thread_state_row row = {
        .tid = (uint32_t)tid, .cpu_ns = sw_thread_cpu_ns(tid), .flags = find_stack(tid, thread, &trace)};
    sw_proc_thread_name(tid, row.name, sizeof row.name);
    if (thread)
        describe_wait(dump, thread, &row);
    sw_evidence_add_thread(&dump->evidence, row, thread, &trace);
    return true;
}

void sw_thread_dump_write(uint32_t incident)
{
    struct dump dump = {0};
    sw_messages_collect();
    sw_threads_look(sw_now());
    int tasks = (int)SW_SYSCALL(openat, sw_proc_directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (tasks < 0)
        return;
    if (sw_holders_gather(&dump.holders))
        sw_list_directory(tasks, visit_thread, &dump);
    sw_holders_free(&dump.holders);
    SW_SYSCALL(close, tasks);
    sw_wait_targets_write(incident, SW_VECTOR_ITEMS(&dump.evidence.states, struct sw_thread_state_row),
                          SW_VECTOR_COUNT(&dump.evidence.states, struct sw_thread_state_row));
    sw_evidence_write(&dump.evidence, incident);
}
