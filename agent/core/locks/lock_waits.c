#include "agent/core/locks/lock_waits.h"

#include "agent/core/calls/open_calls.h"
#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/mutex.h"
#include "agent/core/locks/lock_samples.h"
#include "agent/core/locks/locks.h"
#include "agent/core/stacks/capture.h"
#include "agent/core/stacks/stacks.h"

#define STACKS_FOR_A_HOLDER 4

static uint32_t stack_of(const struct sw_caller *caller)
{
    struct sw_thread *self = sw_enter();
    if (!self)
        return 0;
    uint32_t stack = sw_capture_stack(self, caller);
    sw_leave(self);
    if (!stack)
        sw_agent.lost_stacks++;
    /* Until the watcher has learnt this place, each wait here costs a copy of the stack. */
    if (stack & SW_STACK_TICKET)
        sw_wake_watcher();
    return stack;
}

/* The stack is taken now, because later the thread would hold the lock meanwhile. */
static SW_OUT_OF_LINE void begin_tally(struct sw_lock_wait *wait, const int *owner)
{
    wait->holder = owner ? SW_PEEK(*owner) : 0;
    wait->capture = sw_lock_capture_began();
    if (wait->capture && (wait->meter = sw_lock_meter_of((uintptr_t)wait->lock, true))) {
        SW_POKE(wait->self->wait_metered_in, wait->capture);
        sw_lock_meter_change(wait->meter, 1, wait->began_ns);
    }
    wait->stack = stack_of(&wait->caller);
}

void sw_lock_wait_begin(struct sw_lock_wait *wait, const void *lock, enum sw_wait_kind kind, const int *owner,
                        const struct sw_caller *caller)
{
    struct sw_thread *self = sw_thread_current();
    if (!self || !sw_agent_on() || !sw_relies_on(SW_GLIBC_LOCK_FIELDS)) {
        wait->self = NULL;
        return;
    }
    *wait = (struct sw_lock_wait){
        .self = self, .began_ns = sw_now(), .lock = lock, .kind = kind, .caller = *caller};
    bool tallied = SW_PEEK(sw_lock_tallying);
    if (SW_UNLIKELY(tallied))
        begin_tally(wait, owner);
    SW_POKE(self->wait_began_ns, wait->began_ns);
    wait->outer = sw_call_begin(self, kind, (uintptr_t)lock, *caller);
    wait->tag = self->call.tag;
    if (SW_UNLIKELY(tallied) && sw_profiling(SW_EVENT_LOCK))
        wait->open = sw_open_call_begin(self, SW_FUNCTION_UNKNOWN, wait->began_ns, (uint32_t)wait->holder);
}

/* The time that a waiter takes to wake is the doing of the holder that made it sleep. */
static void charge_handover(const struct sw_lock_wait *wait, uint64_t now)
{
    struct sw_lock_meter *meter = wait->meter;
    struct sw_lock_sum sum = {.key = {.lock = (uintptr_t)wait->lock,
                                      .taken_pc = SW_PEEK(meter->last_taken_pc),
                                      .stack = SW_PEEK(meter->last_stack),
                                      .taken = SW_PEEK(meter->last_taken),
                                      .what = SW_LOCK_HELD}};
    if (sum.key.stack && wait->kind != SW_WAIT_TIMED_LOCK && (sum.ns = sw_lock_meter_take(meter, now)))
        sw_lock_tally_add(&sum);
}

static void log_wait(const struct sw_lock_wait *wait, uint32_t stack, uint64_t now, int error)
{
    if (!sw_call_log_admit(wait->self, wait->kind, now - wait->began_ns))
        return;
    struct sw_open_call call = {.tag = wait->tag,
                                .entry_ns = wait->began_ns,
                                .object = (uintptr_t)wait->lock,
                                .detail = (uint32_t)wait->holder};
    struct sw_logged_call logged = {sw_open_call_row(&call, wait->self->tid), wait->caller.pc,
                                    wait->self->index};
    logged.row.stack = stack;
    logged.row.exit_ns = now;
    logged.row.result = -error;
    sw_call_log_add(wait->self, &logged, NULL);
}

static SW_OUT_OF_LINE void end_tally(const struct sw_lock_wait *wait, uint64_t now, int error)
{
    if (wait->meter && wait->capture == sw_lock_capture_began()) {
        sw_lock_meter_change(wait->meter, -1, now);
        charge_handover(wait, now);
    }
    /* A ticket is good only for a while. */
    bool stale = !wait->stack || (wait->stack & SW_STACK_TICKET && now - wait->began_ns > SW_MILLISECOND);
    struct sw_lock_sum sum =
        sw_lock_sum_of_wait((uintptr_t)wait->lock, wait->kind, stale ? stack_of(&wait->caller) : wait->stack,
                            wait->began_ns, now);
    if (sw_profiling(SW_EVENT_LOCK)) {
        sum.key.tid = (uint32_t)wait->self->tid;
        wait->self->sampled = true;
        log_wait(wait, sum.key.stack, now, error);
    }
    sw_lock_tally_add(&sum);
}

static void offer_sample(const struct sw_lock_wait *wait, uint64_t now)
{
    struct sw_lock_sample sample;
    /* Not the thread's own generator, which a seed fixes for the heap's samples. */
    uint64_t random = sw_mix(now) + (uint64_t)wait->self->tid;
    if (!sw_lock_sample_choose(now - wait->began_ns, &random, &sample))
        return;
    sample.stack = stack_of(&wait->caller);
    if (!sw_lock_sample_add(&sample))
        sw_agent.lost_samples++;
}

/* The wait stops being one in progress before it joins the total, so no reader counts it twice. */
void sw_lock_wait_end(const struct sw_lock_wait *wait, int error)
{
    struct sw_thread *self = wait->self;
    if (!self)
        return;
    sw_call_end(self, &wait->outer);
    SW_POKE(self->wait_began_ns, 0);
    self->totals.lock_waits++;
    if (SW_UNLIKELY(wait->open))
        sw_open_call_end(self, wait->open, wait->tag);
    if (!sw_agent_on())
        return;
    uint64_t now = sw_now();
    __atomic_store_n(&self->totals.lock_wait_ns, self->totals.lock_wait_ns + now - wait->began_ns,
                     __ATOMIC_RELEASE);
    if (!self->held_count)
        self->written_at_lock = self->totals.write_bytes;
    if (SW_UNLIKELY(SW_PEEK(sw_lock_tallying)))
        end_tally(wait, now, error);
    offer_sample(wait, now);
}

bool sw_lock_find_held(const struct sw_thread *thread, uintptr_t lock, struct sw_held *held)
{
    for (uint32_t i = __atomic_load_n(&thread->held_count, __ATOMIC_ACQUIRE); i-- > 0;) {
        *held = thread->held[i];
        if (SW_HELD_ADDRESS(held->lock) == lock)
            return true;
    }
    return false;
}

void sw_lock_key_taken(struct sw_lock_key *key, const struct sw_held *held)
{
    if (held->lock & SW_HELD_HAS_STACK)
        key->taken = (uint32_t)held->caller.bp;
    else
        key->taken_pc = held->caller.pc;
}

/* Of readers, the last to leave is the one that a writer had to wait for. */
static bool stays_held(const void *lock, enum sw_wait_kind kind)
{
    if (kind == SW_WAIT_READ_LOCK)
        return sw_rwlock_readers(lock) > 1;
    return kind == SW_WAIT_MUTEX && sw_mutex_is_nested(lock);
}

void sw_lock_charge_holder(const void *lock, struct sw_caller caller)
{
    struct sw_thread *self = sw_self;
    struct sw_lock_meter *meter = sw_agent_on() ? sw_lock_meter_of((uintptr_t)lock, false) : NULL;
    if (!meter || !self->real)
        return;
    struct sw_held held;
    bool listed = sw_lock_find_held(self, (uintptr_t)lock, &held);
    if (listed && stays_held(lock, sw_held_kind(held.lock)))
        return;
    struct sw_lock_sum sum = {.key = {.lock = (uintptr_t)lock, .what = SW_LOCK_HELD},
                              .count = 1,
                              .ns = sw_lock_meter_take(meter, sw_now())};
    if (!sum.ns)
        return;
    sum.key.stack = stack_of(&caller);
    if (listed)
        sw_lock_key_taken(&sum.key, &held);
    /* Where the two stacks part is the function whose critical section this is. */
    sw_locks_allow_captures(self, STACKS_FOR_A_HOLDER);
    SW_POKE(meter->last_stack, sum.key.stack);
    SW_POKE(meter->last_taken, sum.key.taken);
    SW_POKE(meter->last_taken_pc, sum.key.taken_pc);
    sw_lock_tally_add(&sum);
}
