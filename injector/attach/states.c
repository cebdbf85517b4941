/* Who waits for whom, from the futex that each thread sleeps on and the owner that glibc keeps beside it. */
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>

#include "agent/abi/incidents.h"
#include "agent/abi/notices.h"
#include "agent/abi/ring.h"
#include "agent/core/glibc/mutex.h"
#include "agent/watch/inspect/host.h"
#include "analyzers/base/map.h"
#include "analyzers/base/memory.h"
#include "analyzers/detect/wait_graph.h"
#include "injector/attach/modules.h"
#include "injector/attach/recorder.h"
#include "injector/attach/target.h"
#include "injector/attach/threads.h"

#define CONFIRMATION_NS (200 * SW_MILLISECOND)
#define KIND_BITS 0x3ff
#define CONTENDED 2

enum { DUMP = 1, DEADLOCK }; /* the incidents' numbers */

/* Futexes serve more than mutexes, so every field must be as a locked mutex has it. */
int sw_owner_awaited(const struct sw_seen_thread *thread)
{
    const uint64_t *arguments = thread->call.arguments;
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    pthread_mutex_t mutex;
    if (!thread->blocked || thread->call.call != SYS_futex || arguments[3] ||
        (operation != FUTEX_WAIT && operation != FUTEX_LOCK_PI) ||
        sw_read_memory(&mutex, arguments[0], sizeof mutex) != sizeof mutex)
        return 0;
    int word = sw_mutex_word(&mutex), owner = sw_mutex_owner(&mutex), kind = sw_mutex_kind(&mutex);
    if (kind & ~KIND_BITS || !sw_mutex_users(&mutex))
        return 0;
    if (kind & SW_MUTEX_ROBUST_OR_PRIORITY)
        return (word & FUTEX_TID_MASK) == owner ? owner : 0;
    return word == CONTENDED && (int)arguments[2] == CONTENDED ? owner : 0;
}

static bool has_not_moved(const struct sw_seen_thread *thread)
{
    struct sw_blocked call;
    return sw_thread_activity(thread->tid, &call) == SW_BLOCKED &&
           memcmp(&call, &thread->call, sizeof call) == 0 &&
           sw_host->thread_cpu_ns(thread->tid) == thread->cpu_ns;
}

static struct sw_thread_state_row state_of(const struct sw_seen_thread *thread)
{
    struct sw_thread_state_row row = {.stack = thread->stack,
                                      .tid = (uint32_t)thread->tid,
                                      .cpu_ns = thread->cpu_ns,
                                      .flags = SW_STATE_SEEN_RUNNING};
    memcpy(row.name, thread->name, sizeof row.name);
    if (thread->blocked) {
        row.waited_ns = sw_now() - thread->still_since_ns;
        row.flags = SW_STATE_SEEN_BLOCKED | SW_STATE_WAITED_AT_LEAST;
    }
    return row;
}

/* Fills in the rows, and returns the number of edges: waits that were the same at two looks. */
static size_t find_waits(const sw_seen_threads *threads, struct sw_thread_state_row *rows,
                         struct sw_wait_edge *edges)
{
    struct sw_map by_inner_tid = {0};
    int *owners = sw_alloc(threads->count, sizeof *owners);
    bool any = false;
    for (size_t i = 0; i < threads->count; i++) {
        *sw_map_at(&by_inner_tid, (uint64_t)sw_target_inner_tid(threads->items[i].tid)) = i + 1;
        owners[i] = sw_owner_awaited(&threads->items[i]);
        any |= owners[i] != 0;
    }
    if (any)
        sw_nap(CONFIRMATION_NS);
    size_t count = 0;
    for (size_t i = 0; i < threads->count; i++) {
        const struct sw_seen_thread *thread = &threads->items[i];
        uint64_t place = owners[i] ? sw_map_get(&by_inner_tid, (uint64_t)owners[i]) : 0;
        rows[i] = state_of(thread);
        if (!place)
            continue;
        rows[i].wait_kind = SW_WAIT_MUTEX;
        rows[i].object = sw_module_frame(thread->call.arguments[0]);
        rows[i].owner = (uint32_t)threads->items[place - 1].tid;
        if (sw_owner_awaited(thread) == owners[i] && has_not_moved(thread))
            edges[count++] = (struct sw_wait_edge){.waiter = (uint32_t)i, .owner = (uint32_t)place - 1};
    }
    free(owners);
    sw_map_free(&by_inner_tid);
    return count;
}

static void record_incident(uint32_t number, enum sw_incident_kind kind, uint64_t age_ns)
{
    uint64_t now = sw_now();
    struct sw_incident_head head = {.kind = (uint16_t)kind,
                                    .counter = SW_COUNTER_NONE,
                                    .began_ns = now - age_ns,
                                    .tripped_ns = now,
                                    .captured_ns = now,
                                    .notice =
                                        kind == SW_INCIDENT_MANUAL ? SW_NOTICE_REQUESTED : SW_NOTICE_NONE};
    sw_record(SW_RECORD_INCIDENT, number, &head, NULL, 0);
    head.phase = SW_PHASE_ENDED;
    if (number == DUMP)
        sw_record(SW_RECORD_INCIDENT, number, &head, NULL, 0);
}

static void record_dump(const struct sw_thread_state_row *rows, size_t count)
{
    struct sw_request_head request = {
        .event = SW_EVENT_CPU, .flags = SW_REQUEST_THREADS, .name = SW_THREAD_DUMP_NAME};
    sw_record(SW_RECORD_THREAD_STATES, DUMP, NULL, rows, count);
    sw_record(SW_RECORD_REQUEST, DUMP, &request, NULL, 0);
    record_incident(DUMP, SW_INCIDENT_MANUAL, 0);
}

/* Keeps only the rows of the stuck threads. */
static void record_deadlock(struct sw_thread_state_row *rows, const struct sw_wait_node *nodes, size_t count)
{
    size_t stuck = 0;
    uint64_t age_ns = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        rows[i].role = (uint8_t)nodes[i].role;
        if (nodes[i].role == SW_ROLE_CULPRIT)
            age_ns = SW_MIN(age_ns, rows[i].waited_ns);
        if (nodes[i].role != SW_ROLE_BYSTANDER)
            rows[stuck++] = rows[i];
    }
    sw_record(SW_RECORD_THREAD_STATES, DEADLOCK, NULL, rows, stuck);
    record_incident(DEADLOCK, SW_INCIDENT_DEADLOCK, age_ns);
}

void sw_record_states(const sw_seen_threads *threads)
{
    size_t count = threads->count;
    SW_AUTO_FREE struct sw_thread_state_row *rows = sw_alloc(count, sizeof *rows);
    SW_AUTO_FREE struct sw_wait_node *nodes = sw_alloc(count, sizeof *nodes);
    SW_AUTO_FREE struct sw_wait_edge *edges = sw_alloc(count, sizeof *edges);
    size_t culprits = sw_find_deadlocks(nodes, count, edges, find_waits(threads, rows, edges));
    record_dump(rows, count);
    if (culprits)
        record_deadlock(rows, nodes, count);
}
