#include "agent/watch/locks/waits.h"

#include <pthread.h>
#include <string.h>

#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/mutex.h"
#include "agent/core/locks/locks.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/locks/holders.h"
#include "agent/watch/record/writer.h"

bool sw_wait_of(struct sw_thread *thread, struct sw_wait *wait)
{
    uint64_t tag = __atomic_load_n(&thread->call.tag, __ATOMIC_ACQUIRE);
    if (!tag || tag != thread->watch.call_tag)
        return false;
    *wait = (struct sw_wait){
        SW_CALL_KIND(tag), thread->call.object, thread->call.caller, tag, thread->watch.call_seen_ns, false};
    uint64_t began_ns = SW_PEEK(thread->wait_began_ns);
    if (SW_IS_LOCK_WAIT(wait->kind) && began_ns) {
        wait->since_ns = began_ns;
        wait->since_is_exact = true;
    }
    atomic_thread_fence(memory_order_acquire);
    return SW_PEEK(thread->call.tag) == tag;
}

/* False unless the mutex is locked, and has an owner. */
static bool read_mutex(uintptr_t address, pthread_mutex_t *mutex)
{
    return sw_relies_on(SW_GLIBC_LOCK_FIELDS) && !sw_lock_is_handed_over(address) &&
           sw_read_memory(mutex, address, sizeof(pthread_mutex_t)) == sizeof(pthread_mutex_t) &&
           sw_mutex_word(mutex) && sw_mutex_owner(mutex);
}

bool sw_wait_of_suspect(struct sw_thread *thread, struct sw_wait *wait)
{
    if (sw_wait_of(thread, wait) && sw_still_in_call(&wait->caller))
        return true;
    uint32_t count = __atomic_load_n(&thread->held_count, __ATOMIC_ACQUIRE);
    struct sw_held last = thread->held[count ? count - 1 : 0];
    if (!count || last.lock != SW_HELD_ADDRESS(last.lock) || !sw_still_in_call(&last.caller))
        return false;
    pthread_mutex_t mutex;
    /* The thread's CPU clock stands still for as long as the wait is the same one. */
    *wait = (struct sw_wait){SW_WAIT_MUTEX, last.lock, last.caller, sw_thread_cpu_ns(thread->watch.tid), 0,
                             false};
    return read_mutex(last.lock, &mutex) && !sw_mutex_held_by(&mutex, thread);
}

void sw_wait_trace(const struct sw_thread *thread, const struct sw_wait *wait, struct sw_backtrace *trace)
{
    struct sw_registers registers;
    sw_registers_of_caller(&registers, &wait->caller);
    sw_unwind_live(trace, &registers, thread);
}

/* Whether the two stacks part within one function, which is then still running. */
static bool parts_within_a_function(const struct sw_interned_stack *earlier, const struct sw_backtrace *now)
{
    uint32_t a = earlier->count, b = now->count;
    while (a && b && earlier->frames[a - 1] == now->frames[b - 1])
        a--, b--;
    if (!a || !b || earlier->flags || now->flags)
        return false;
    uintptr_t function = sw_function_of(earlier->frames[a - 1]);
    return function && function == sw_function_of(now->frames[b - 1]);
}

/* The one stack that was seen before at this caller and depth, and that fits the thread's stack now. */
static uint32_t earlier_stack(const struct sw_thread *thread, const struct sw_caller *caller,
                              const struct sw_backtrace *now)
{
    uint32_t found = 0;
    for (size_t i = 0; i < SW_COUNT_OF(thread->lock_sites); i++) {
        struct sw_caller site = thread->lock_sites[i];
        uint32_t id =
            site.pc == caller->pc && site.sp == caller->sp ? sw_stack_settled((uint32_t)site.bp) : 0;
        if (!id || id == found || !parts_within_a_function(sw_stack_at(id), now))
            continue;
        if (found)
            return 0;
        found = id;
    }
    return found;
}

/* `thread` is NULL if it is gone. */
static void add_held(struct sw_vector *rows, int tid, const struct sw_held *held,
                     const struct sw_thread *thread, const struct sw_backtrace *now)
{
    struct sw_held_lock_row *row = SW_VECTOR_ADD(rows, struct sw_held_lock_row);
    if (!row)
        return;
    row->tid = (uint32_t)tid;
    row->object = sw_write_object(SW_HELD_ADDRESS(held->lock));
    row->wait_kind = (uint8_t)sw_held_kind(held->lock);
    if (held->lock & SW_HELD_HAS_STACK)
        row->stack = sw_write_interned_stack((uint32_t)held->caller.bp);
    else if (thread && (row->stack = sw_write_interned_stack(earlier_stack(thread, &held->caller, now))))
        row->flags = SW_HELD_REBUILT;
    if (!row->stack) {
        uint64_t frame = sw_module_frame(held->caller.pc - 1);
        row->stack = sw_write_stack(&frame, 1, SW_STACK_CUT);
        row->flags = SW_HELD_CALLER_ONLY;
    }
    row->flags |= thread ? 0 : SW_HELD_BY_GONE;
}

/* Adds a struct sw_held_lock_row for each lock that the thread holds. `now` is its stack. */
static void list_held_locks(struct sw_thread *thread, const struct sw_backtrace *now, struct sw_vector *rows)
{
    uint32_t count = __atomic_load_n(&thread->held_count, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; i < count; i++) {
        struct sw_held held = thread->held[i];
        if (sw_still_holds(thread, &held))
            add_held(rows, thread->watch.tid, &held, thread, now);
    }
}

void sw_evidence_add_thread(struct sw_wait_evidence *evidence, struct sw_thread_state_row row,
                            struct sw_thread *thread, const struct sw_backtrace *trace)
{
    struct sw_thread_state_row *place = SW_VECTOR_ADD(&evidence->states, struct sw_thread_state_row);
    if (!place)
        return;
    *place = row;
    place->stack = trace->count ? sw_write_stack(trace->frames, trace->count, trace->flags) : 0;
    if (thread)
        list_held_locks(thread, trace, &evidence->held);
}

void sw_evidence_add_orphan(struct sw_wait_evidence *evidence, const struct sw_orphan *orphan)
{
    struct sw_thread_state_row *row = SW_VECTOR_ADD(&evidence->states, struct sw_thread_state_row);
    if (!row)
        return;
    row->tid = (uint32_t)orphan->tid;
    row->flags = orphan->fate;
    memcpy(row->name, orphan->name, sizeof row->name);
    add_held(&evidence->held, orphan->tid, &orphan->held, NULL, NULL);
}

void sw_evidence_write(struct sw_wait_evidence *evidence, uint32_t incident)
{
    sw_write_record(SW_RECORD_THREAD_STATES, incident, NULL, evidence->states.bytes,
                    SW_VECTOR_COUNT(&evidence->states, struct sw_thread_state_row));
    sw_write_record(SW_RECORD_HELD_LOCKS, incident, NULL, evidence->held.bytes,
                    SW_VECTOR_COUNT(&evidence->held, struct sw_held_lock_row));
    sw_vector_free(&evidence->states);
    sw_vector_free(&evidence->held);
}
