#include "agent/core/heap_sampler.h"

#include "agent/core/arithmetic.h"
#include "agent/core/capture.h"

atomic_bool sw_heap_sends_samples;
_Atomic uint64_t sw_heap_freed_elsewhere;

uint64_t sw_heap_gap(void)
{
    return sw_agent.settings.alloc_sample;
}

void sw_heap_renew_credit(struct sw_thread *thread, size_t spent)
{
    uint64_t gap = sw_heap_gap();
    size_t credit = gap ? sw_draw_gap(gap, sw_random(&thread->random)) : 0;
    SW_POKE(thread->credit_version, thread->credit_version + 1);
    atomic_thread_fence(memory_order_release);
    SW_POKE(thread->totals.alloc_bytes, thread->totals.alloc_bytes - thread->credit + spent + credit);
    SW_POKE(thread->credit, credit);
    __atomic_store_n(&thread->credit_version, thread->credit_version + 1, __ATOMIC_RELEASE);
}

uint64_t sw_heap_bytes_allocated(struct sw_thread *thread)
{
    uint64_t bytes = 0;
    for (int tries = 0; tries < 4; tries++) {
        uint32_t version = __atomic_load_n(&thread->credit_version, __ATOMIC_ACQUIRE);
        bytes = SW_PEEK(thread->totals.alloc_bytes) - SW_PEEK(thread->credit);
        atomic_thread_fence(memory_order_acquire);
        if (version % 2 == 0 && version == SW_PEEK(thread->credit_version))
            break;
    }
    return bytes;
}

void sw_heap_freed(struct sw_block *block)
{
    struct sw_thread *self = sw_self;
    if (self->real)
        self->totals.live_bytes -= sw_block_weight(block);
    else
        sw_heap_freed_elsewhere += sw_block_weight(block);
    sw_block_release(block);
}

static void sample(struct sw_thread *self, void *address, size_t size, const struct sw_caller *caller)
{
    /* Its last use was freed behind the hooks' back, or the allocator passed this call on to another hook. */
    struct sw_block *block = sw_block_withdraw(address);
    if (block)
        self->totals.live_bytes -= sw_block_weight(block);
    else if (!(block = sw_block_claim(address))) {
        sw_agent.lost_samples++;
        return;
    }
    uint64_t gap = sw_heap_gap();
    block->size = size;
    block->unseen = gap ? (uint32_t)(sw_sample_weight(size, gap) - size) : 0;
    block->born = (uint32_t)(sw_now() / SW_BLOCK_TICK_NS);
    struct sw_sample_row row = {.weight = sw_block_weight(block), .object = size};
    row.stack = sw_capture_stack_into(self, caller, &block->stack);
    self->totals.live_bytes += row.weight;
    sw_block_publish(block, address);
    if (atomic_load_explicit(&sw_heap_sends_samples, memory_order_relaxed))
        sw_send_sample(self, SW_EVENT_ALLOC, &row);
}

void sw_heap_freeing(const void *block)
{
    struct sw_block *node = sw_block_withdraw(block);
    if (node)
        sw_heap_freed(node);
}

void *sw_heap_allocated(void *block, size_t size, struct sw_caller caller)
{
    struct sw_thread *self = block ? sw_enter() : NULL;
    if (!self)
        return block;
    /* A thread that has only now been met has credit it could not spend before. */
    if (!sw_heap_spend(size)) {
        self->totals.alloc_calls++;
        sw_heap_renew_credit(self, size);
        sample(self, block, size, &caller);
    }
    sw_leave(self);
    return block;
}
