#include "agent/core/stacks/capture.h"

#include <sys/prctl.h>
#include <sys/uio.h>

#include "agent/core/stacks/queue.h"
#include "agent/core/stacks/recent_stacks.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/stacks/walk.h"
#include "agent/core/state/pause_queue.h"

#define FOREIGN_STACK_COPY (12 * SW_KIB)
#define TIMEOUT (700 * SW_MICROSECOND)

/* An interrupted function may have values below the stack pointer, on a page that must be known to exist. */
SW_INLINE uintptr_t lowest_needed(const struct sw_registers *registers)
{
    uintptr_t sp = registers->value[SW_REG_SP];
    return registers->in_call ? sp : SW_MAX(sp - SW_RED_ZONE, sp & ~(SW_PAGE_SIZE - 1));
}

/* A coroutine's or a signal handler's stack has no known end, so it is never read in place. A signal frame
 * may lead from there back to the thread's own. */
static enum sw_walk_outcome walk_in_place(const struct sw_thread *self, struct sw_walk *walk,
                                          struct sw_walk_basis *basis)
{
    if (!sw_on_thread_stack(self, walk->registers->value[SW_REG_SP]))
        return SW_WALK_NEEDS_RULE;
    uintptr_t low = lowest_needed(walk->registers);
    walk->window = (struct sw_stack_window){low, self->stack_high - low, (const char *)low};
    walk->distrust_unloadable = sw_unwind_rules_stale();
    return basis ? sw_walk_noting(walk, basis) : sw_walk(walk);
}

static size_t copy_wanted(const struct sw_thread *self, const struct sw_walk *walk,
                          enum sw_walk_outcome outcome)
{
    if (outcome == SW_WALK_WHOLE || outcome == SW_WALK_CUT)
        return 0;
    bool own = sw_on_thread_stack(self, walk->registers->value[SW_REG_SP]);
    return own ? self->stack_high - lowest_needed(walk->registers) : FOREIGN_STACK_COPY;
}

static size_t copy_stack(const struct sw_thread *self, void *to, uintptr_t from, uintptr_t sp, size_t size)
{
    if (sw_on_thread_stack(self, sp)) {
        sw_copy_unchecked(to, (const void *)from, size);
        return size;
    }
    struct iovec local = {to, size}, remote = {(void *)from, size};
    long copied = sw_agent.filtered ? -1 : SW_SYSCALL(process_vm_readv, self->tid, &local, 1, &remote, 1, 0);
    if (copied > 0)
        return (size_t)copied;
    /* Generated code may use the stack pointer for something else, so even one page is safe only under a
     * call. */
    if (from != sp || (uintptr_t)__builtin_frame_address(0) - (sp - 2 * SW_PAGE_SIZE) > 2 * SW_PAGE_SIZE)
        return 0;
    size = SW_MIN(size, -sp & (SW_PAGE_SIZE - 1));
    sw_copy_unchecked(to, (const void *)from, size);
    return size;
}

static void pack(const struct sw_thread *self, struct sw_message *message, const struct sw_walk *walk,
                 enum sw_walk_outcome outcome)
{
    size_t frames_size = walk->count * sizeof *walk->frames, wanted = copy_wanted(self, walk, outcome);
    if (walk->frames != message->frames)
        sw_copy_unchecked(message->frames, walk->frames, frames_size);
    message->outcome = (uint8_t)outcome;
    message->frame_count = walk->count;
    message->unloads = atomic_load(&sw_unloads);
    message->copy_size = 0;
    if (!wanted)
        return;
    message->registers = *walk->registers;
    message->copy_address = lowest_needed(walk->registers);
    message->copy_size =
        copy_stack(self, message->frames + walk->count, message->copy_address,
                   walk->registers->value[SW_REG_SP], SW_MIN(wanted, message->capacity - frames_size));
}

static void send_sample(struct sw_thread *self, struct sw_message *message, enum sw_event event,
                        const struct sw_sample_row *sample)
{
    message->kind = SW_MESSAGE_SAMPLE;
    message->event = (uint8_t)event;
    message->sample = *sample;
    message->sample.time_ns = sw_now();
    message->sample.tid = (uint32_t)self->tid;
    self->sampled = true;
    sw_queue_send(message);
}

void sw_capture_sample(struct sw_thread *self, enum sw_event event, const struct sw_sample_row *sample,
                       struct sw_registers *registers)
{
    struct sw_message *message = sw_queue_claim(sizeof self->frames);
    if (!message) {
        sw_agent.lost_samples++;
        return;
    }
    struct sw_walk walk = {.registers = registers, .frames = message->frames};
    enum sw_walk_outcome outcome = walk_in_place(self, &walk, NULL);
    size_t wanted = walk.count * sizeof *walk.frames + copy_wanted(self, &walk, outcome);
    struct sw_message *larger = wanted > message->capacity ? sw_queue_claim(wanted) : NULL;
    pack(self, larger ? larger : message, &walk, outcome);
    if (larger)
        sw_queue_discard(message);
    send_sample(self, larger ? larger : message, event, sample);
}

struct claim {
    size_t wanted;
    struct sw_message *message;
};

static bool try_claim(void *context)
{
    struct claim *claim = context;
    return (claim->message = sw_queue_claim(claim->wanted)) != NULL;
}

/* A burst from a new place fills the queue before the watcher has learnt its unwind rules. */
static struct sw_message *wait_to_claim(size_t wanted)
{
    static _Atomic uint64_t no_wait_until;
    if (!sw_agent.watcher_tid)
        return sw_queue_claim(wanted);
    struct claim claim = {wanted, NULL};
    sw_pause_for_room(&no_wait_until, TIMEOUT, try_claim, &claim);
    return claim.message;
}

struct counted_block {
    struct sw_amount amount;
    uint64_t (*peak_number)(void);
};

static uint32_t capture_stack(struct sw_thread *self, const struct sw_caller *caller,
                              _Atomic uint32_t *holder, const struct counted_block *block, bool often,
                              bool may_copy)
{
    struct sw_registers registers;
    sw_registers_of_caller(&registers, caller);
    struct sw_walk walk = {.registers = &registers, .frames = self->frames};
    bool remembers = often && sw_on_thread_stack(self, caller->sp);
    struct sw_walk_basis *basis = remembers ? sw_recent_stacks_prepare(self) : NULL;
    enum sw_walk_outcome outcome = walk_in_place(self, &walk, basis);
    size_t wanted = copy_wanted(self, &walk, outcome);
    if (!wanted) {
        uint32_t id = sw_stack_intern(walk.frames, walk.count, outcome == SW_WALK_CUT ? SW_STACK_CUT : 0);
        if (holder)
            atomic_store_explicit(holder, id, memory_order_relaxed);
        if (basis)
            sw_recent_stacks_keep(self, caller, id);
        return id;
    }
    if (!may_copy)
        return walk.count ? sw_stack_intern(walk.frames, walk.count, SW_STACK_CUT) : 0;
    wanted += walk.count * sizeof *walk.frames;
    struct sw_message *message = sw_queue_claim(wanted);
    /* With every block recorded, bursts of allocations would otherwise crowd out all other stacks. */
    if (!message && (holder || sw_agent.settings.alloc_sample == 0))
        message = wait_to_claim(wanted);
    uint32_t ticket = message ? sw_stack_new_ticket() : 0;
    if (holder)
        atomic_store_explicit(holder, ticket, memory_order_relaxed);
    if (message) {
        pack(self, message, &walk, outcome);
        message->kind = SW_MESSAGE_STACK;
        message->ticket = ticket;
        message->holder = holder;
        message->block =
            block ? (struct sw_late_block){block->amount, block->peak_number(), sw_agent.pid, sw_self->tid}
                  : (struct sw_late_block){0};
        sw_queue_send(message);
        /* Until the rule is learnt, every block from this place costs a copy of the stack. */
        if (remembers)
            sw_wake_watcher();
    }
    return ticket;
}

uint32_t sw_capture_stack(struct sw_thread *self, const struct sw_caller *caller)
{
    return capture_stack(self, caller, NULL, NULL, false, true);
}

uint32_t sw_capture_stack_at_once(struct sw_thread *self, const struct sw_caller *caller, bool often,
                                  bool may_copy)
{
    uint32_t id = sw_on_thread_stack(self, caller->sp) ? sw_recent_stacks_find(self, caller) : 0;
    return id ? id : capture_stack(self, caller, NULL, NULL, often, may_copy);
}

static uint32_t count_if_lost(uint32_t id)
{
    if (!id)
        sw_agent.lost_stacks++;
    return id;
}

uint32_t sw_capture_stack_into(struct sw_thread *self, const struct sw_caller *caller,
                               _Atomic uint32_t *holder)
{
    return count_if_lost(capture_stack(self, caller, holder, NULL, false, true));
}

uint32_t sw_capture_frequent_stack(struct sw_thread *self, const struct sw_caller *caller,
                                   _Atomic uint32_t *holder)
{
    uint32_t id = sw_on_thread_stack(self, caller->sp) ? sw_recent_stacks_find(self, caller) : 0;
    if (!id)
        return count_if_lost(capture_stack(self, caller, holder, NULL, true, true));
    atomic_store_explicit(holder, id, memory_order_relaxed);
    return id;
}

uint32_t sw_capture_block(struct sw_thread *self, const struct sw_caller *caller, _Atomic uint32_t *holder,
                          struct sw_amount amount, uint64_t (*peak_number)(void))
{
    uint32_t id = sw_on_thread_stack(self, caller->sp) ? sw_recent_stacks_find(self, caller) : 0;
    if (SW_UNLIKELY(!id))
        return count_if_lost(capture_stack(
            self, caller, holder, &(struct counted_block){{amount.bytes, amount.blocks}, peak_number},
            !sw_agent.settings.alloc_sample, true));
    atomic_store_explicit(holder, id, memory_order_relaxed);
    return id;
}

void sw_capture_thread_name(struct sw_thread *thread)
{
    struct sw_message *message = thread->sampled ? sw_queue_claim(SW_THREAD_NAME_SIZE) : NULL;
    if (!message)
        return;
    message->kind = SW_MESSAGE_THREAD_NAME;
    message->sample.tid = (uint32_t)thread->tid;
    message->sample.time_ns = thread->started_ns;
    message->sample.object = thread->birth;
    SW_SYSCALL(prctl, PR_GET_NAME, message->frames);
    sw_queue_send(message);
}
