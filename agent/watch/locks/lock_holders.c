#include "agent/watch/locks/lock_holders.h"

#include "agent/core/base/sort.h"
#include "agent/core/glibc/mutex.h"
#include "agent/core/locks/lock_waits.h"
#include "agent/core/locks/locks.h"
#include "agent/core/stacks/stacks.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/locks/lock_profile.h"

/* A lock has no holder while it changes hands, and threads that move can seem to form a cycle. */
#define SETTLED_NS (50 * SW_MILLISECOND)
#define MAX_CHAIN_LENGTH 64

struct waiter {
    struct sw_thread *thread;
    struct sw_call call;
    uint64_t began_ns;
};

/* The threads that wait for one lock. */
struct queue {
    uintptr_t lock;
    const struct waiter *waiters;
    uint32_t count, excused;
    struct sw_thread *holder; /* or NULL */
    struct sw_held held;
    struct sw_holder_doing doing;
};

static bool by_lock(const void *a, const void *b)
{
    return ((const struct waiter *)a)->call.object < ((const struct waiter *)b)->call.object;
}

static size_t list_waiters(struct sw_vector *waiters)
{
    SW_EACH_THREAD(thread) {
        struct waiter waiter = {.thread = thread}, *added;
        waiter.began_ns = sw_lock_wait_in_progress(thread, &waiter.call);
        if (waiter.began_ns && (added = SW_VECTOR_ADD(waiters, struct waiter)))
            *added = waiter;
    }
    size_t count = SW_VECTOR_COUNT(waiters, struct waiter);
    sw_sort_in_place(waiters->bytes, count, sizeof(struct waiter), by_lock);
    return count;
}

/* A thread also lists a mutex that it is about to take, or has lent to a condition variable. */
static bool holds(const struct sw_thread *thread, uintptr_t lock, struct sw_held *held)
{
    pthread_mutex_t mutex;
    return sw_lock_find_held(thread, lock, held) &&
           (sw_held_kind(held->lock) != SW_WAIT_MUTEX ||
            (sw_read_memory(&mutex, lock, sizeof mutex) == sizeof mutex && sw_mutex_held_by(&mutex, thread)));
}

static struct sw_thread *holder_of(uintptr_t lock, struct sw_held *held)
{
    SW_EACH_THREAD(thread)
        if (sw_thread_running(thread) && holds(thread, lock, held))
            return thread;
    return NULL;
}

static struct sw_thread *thread_with_handle(uintptr_t handle)
{
    SW_EACH_THREAD(thread)
        if (sw_thread_running(thread) && thread->handle == handle)
            return thread;
    return NULL;
}

/* Whether following what each thread waits for, with no timeout, never comes to one that can go on. */
static bool is_stuck(struct sw_thread *thread, uint64_t now)
{
    for (int steps = 0; thread && steps < MAX_CHAIN_LENGTH; steps++) {
        struct sw_call call = thread->call;
        struct sw_held held;
        enum sw_wait_kind kind = SW_CALL_KIND(call.tag);
        if (kind == SW_WAIT_JOIN) {
            if (!(thread = thread_with_handle(call.object)))
                return false;
        } else if (SW_IS_LOCK_WAIT(kind) && kind != SW_WAIT_TIMED_LOCK &&
                   SW_PEEK(thread->wait_began_ns) + SETTLED_NS < now) {
            thread = holder_of(call.object, &held);
        } else {
            return false;
        }
    }
    return true;
}

/* A leader waits for work with the lock, and followers wait at the same place for their turn to do so. One
 * that has sent something under the lock is waiting for a reply instead. */
static bool is_leader(const struct queue *queue)
{
    const struct sw_thread *holder = queue->holder;
    enum sw_holder_activity activity = queue->doing.activity;
    if (activity == SW_HOLDER_AWAITS_THREAD)
        return SW_CALL_KIND(SW_PEEK(holder->call.tag)) != SW_WAIT_JOIN &&
               SW_CALL_KIND(SW_PEEK(holder->call.tag)) != SW_WAIT_NONE;
    return activity == SW_HOLDER_AWAITS_INPUT &&
           (queue->doing.expects_no_reply ||
            SW_PEEK(holder->totals.write_bytes) == SW_PEEK(holder->written_at_lock));
}

/* A lock wrapper gives all its users one caller, so their stack depths are compared too, except the main
 * thread's, which is unlike any other. */
static bool waits_where_taken(const struct queue *queue, const struct waiter *waiter)
{
    const struct sw_thread *a = queue->holder, *b = waiter->thread;
    return waiter->call.caller.pc == queue->held.caller.pc &&
           (queue->doing.expects_no_reply || a->tid == sw_agent.pid || b->tid == sw_agent.pid ||
            a->stack_high - queue->held.caller.sp == b->stack_high - waiter->call.caller.sp);
}

/* Whether the lock's holder has ended. If the lock were only changing hands, some waiter would be new, or
 * awake. */
static bool is_orphaned(const struct queue *queue, uint64_t now)
{
    for (uint32_t i = 0; i < queue->count; i++) {
        const struct waiter *waiter = &queue->waiters[i];
        struct sw_blocked blocked;
        int word = 0;
        bool moves = SW_CALL_KIND(waiter->call.tag) == SW_WAIT_SPIN_LOCK
                         ? sw_read_memory(&word, queue->lock, sizeof word) && !sw_spin_lock_is_taken(word)
                         : sw_thread_activity(waiter->thread->tid, &blocked) == SW_RUNNING;
        if (moves || waiter->began_ns + SETTLED_NS > now ||
            SW_PEEK(waiter->thread->call.tag) != waiter->call.tag)
            return false;
    }
    return true;
}

static void examine(struct queue *queue, uint64_t now)
{
    queue->holder = holder_of(queue->lock, &queue->held);
    if (queue->holder)
        queue->doing = sw_holder_doing(queue->holder);
    /* A lock that one thread takes and another unlocks is used as a signal, like a semaphore. */
    bool signal = sw_lock_is_handed_over(queue->lock), leads = queue->holder && is_leader(queue);
    bool stuck = queue->holder && is_stuck(queue->holder, now);
    bool orphaned = !queue->holder && is_orphaned(queue, now);
    for (uint32_t i = 0; i < queue->count; i++) {
        const struct waiter *waiter = &queue->waiters[i];
        bool follows = leads && waits_where_taken(queue, waiter);
        queue->excused += signal || stuck || follows || orphaned;
    }
}

/* Moves `queue`, which is zeroed at first, on to the next lock. */
static bool next_queue(struct queue *queue, const struct sw_vector *waiters, uint64_t now)
{
    const struct waiter *first = SW_VECTOR_ITEMS(waiters, struct waiter);
    size_t count = SW_VECTOR_COUNT(waiters, struct waiter);
    size_t at = queue->waiters ? (size_t)(queue->waiters - first) + queue->count : 0;
    if (at == count)
        return false;
    *queue = (struct queue){.lock = first[at].call.object, .waiters = &first[at]};
    while (at + queue->count < count && first[at + queue->count].call.object == queue->lock)
        queue->count++;
    examine(queue, now);
    return true;
}

uint32_t sw_count_excused_waiters(uint64_t now)
{
    struct sw_vector waiters = {0};
    uint32_t excused = 0;
    list_waiters(&waiters);
    for (struct queue queue = {0}; next_queue(&queue, &waiters, now);)
        excused += queue.excused;
    sw_vector_free(&waiters);
    return excused;
}

static void change_meter(const struct waiter *waiter, int change, uint64_t now)
{
    struct sw_lock_meter *meter = sw_lock_meter_of(waiter->call.object, true);
    if (meter)
        sw_lock_meter_change(meter, change, now);
}

/* Waits that began before the capture start being timed here, and stop at the look after they end. */
static void meter_early_waits(struct sw_holder_watch *watch, const struct sw_vector *waiters, uint64_t now)
{
    for (size_t i = 0; !watch->looked_ns && i < SW_VECTOR_COUNT(waiters, struct waiter); i++) {
        const struct waiter *waiter = &SW_VECTOR_ITEMS(waiters, struct waiter)[i];
        struct waiter *early = SW_PEEK(waiter->thread->wait_metered_in) != sw_lock_capture_began()
                                   ? SW_VECTOR_ADD(&watch->early, struct waiter)
                                   : NULL;
        if (early) {
            *early = *waiter;
            change_meter(early, 1, now);
        }
    }
    for (size_t i = 0; i < SW_VECTOR_COUNT(&watch->early, struct waiter); i++) {
        struct waiter *early = &SW_VECTOR_ITEMS(&watch->early, struct waiter)[i];
        if (early->thread && SW_PEEK(early->thread->call.tag) != early->call.tag) {
            change_meter(early, -1, now);
            early->thread = NULL;
        }
    }
}

/* 0 if the holder runs, or has let go meanwhile. */
static uint32_t stack_of_holder(const struct queue *queue)
{
    static struct sw_backtrace trace;
    struct sw_held held;
    if (queue->doing.activity == SW_HOLDER_RUNS || !sw_blocked_trace(queue->holder, &trace) ||
        !holds(queue->holder, queue->lock, &held))
        return 0;
    return sw_stack_intern(trace.frames, trace.count, trace.flags);
}

static void record(const struct queue *queue, uint64_t span_ns, uint64_t now, bool last)
{
    struct sw_lock_key key = {.lock = queue->lock, .what = SW_LOCK_SEEN, .detail = SW_HOLDER_EXCUSED};
    if (queue->excused)
        sw_lock_evidence_add(&(struct sw_lock_sum){.key = key, .ns = span_ns * queue->excused});
    if (!queue->holder || queue->excused == queue->count)
        return;
    key.detail = (uint8_t)queue->doing.activity;
    key.stack = stack_of_holder(queue);
    sw_lock_evidence_add(&(struct sw_lock_sum){.key = key, .ns = span_ns * (queue->count - queue->excused)});
    struct sw_lock_meter *meter = last ? sw_lock_meter_of(queue->lock, false) : NULL;
    if (!meter)
        return;
    key = (struct sw_lock_key){.lock = queue->lock, .stack = key.stack, .what = SW_LOCK_HELD};
    sw_lock_key_taken(&key, &queue->held);
    sw_lock_evidence_add(&(struct sw_lock_sum){.key = key, .ns = sw_lock_meter_take(meter, now)});
}

void sw_holders_look(struct sw_holder_watch *watch, uint64_t now, bool last)
{
    struct sw_vector waiters = {0};
    list_waiters(&waiters);
    meter_early_waits(watch, &waiters, now);
    for (struct queue queue = {0}; watch->looked_ns && next_queue(&queue, &waiters, now);)
        record(&queue, now - watch->looked_ns, now, last);
    watch->looked_ns = now;
    sw_vector_free(&waiters);
    if (last)
        sw_vector_free(&watch->early);
}
