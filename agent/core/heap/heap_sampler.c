#include "agent/core/heap/heap_sampler.h"

#include "agent/core/base/arithmetic.h"
#include "agent/core/heap/sites.h"
#include "agent/core/stacks/capture.h"

#define MAX_GAP (1024 * SW_MIB) /* a block's `unseen` must hold it */
/* A sample that seems to take longer was preempted, or waited. */
#define MAX_SAMPLE (20 * SW_MICROSECOND)
/* The cost of a sample that is not timed: the way into the slow path, and the free. */
#define UNTIMED_NS 60U

_Atomic uint64_t sw_heap_freed_elsewhere;
size_t sw_heap_tls_surplus;

static uint64_t capture_gap;
static unsigned gap_doublings;
static bool totals_wanted;

void sw_heap_widen(unsigned doublings)
{
    SW_POKE(gap_doublings, doublings);
}

void sw_heap_capture(uint64_t widest_gap)
{
    SW_POKE(capture_gap, widest_gap);
}

void sw_heap_keep_totals(bool keep)
{
    SW_POKE(totals_wanted, keep);
}

SW_INLINE bool exact(void)
{
    return !sw_agent.settings.alloc_sample;
}

SW_INLINE bool is_recording_closely(void)
{
    return exact() || SW_PEEK(capture_gap) || sw_profiling(SW_EVENT_ALLOC);
}

bool sw_heap_on_budget(void)
{
    return !is_recording_closely() && !sw_profiling(SW_EVENT_HEAP);
}

uint64_t sw_heap_gap(void)
{
    uint64_t gap = sw_agent.settings.alloc_sample, widest = SW_PEEK(capture_gap);
    return widest ? SW_MIN(gap, widest) : SW_MIN(gap << SW_PEEK(gap_doublings), MAX_GAP);
}

void sw_heap_renew_credit(struct sw_thread *thread, size_t spent)
{
    uint64_t gap = sw_heap_gap();
    thread->credit_gap = gap;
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

/* Behind by a tick of the kernel at most, and much cheaper. */
SW_INLINE uint32_t coarse_tick(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint32_t)now.tv_sec * (uint32_t)(SW_SECOND / SW_BLOCK_TICK_NS) +
           (uint32_t)now.tv_nsec / (uint32_t)SW_BLOCK_TICK_NS;
}

SW_INLINE struct sw_amount amount_of(const struct sw_block *block)
{
    uint64_t more = block->unseen ? (uint64_t)block->unseen * SW_WHOLE_BLOCK / block->size : 0;
    return (struct sw_amount){sw_block_weight(block), SW_WHOLE_BLOCK + more};
}

SW_INLINE void count_free(struct sw_block *block)
{
    struct sw_thread *self = sw_self;
    if (SW_LIKELY(self->real))
        self->totals.live_bytes -= sw_block_weight(block);
    else
        sw_heap_freed_elsewhere += sw_block_weight(block);
    bool short_lived =
        SW_UNLIKELY(SW_PEEK(capture_gap)) && sw_agent_on() &&
        (int32_t)(coarse_tick() - block->born) < (int32_t)(SW_SHORT_LIFE_NS / SW_BLOCK_TICK_NS);
    if (exact() || short_lived)
        sw_site_freed(&block->stack, amount_of(block), exact(), short_lived);
}

void sw_heap_freed(struct sw_block *block)
{
    count_free(block);
    sw_block_release(block);
}

/* `weight` is the bytes that the block stands for. */
SW_INLINE void record(struct sw_thread *self, void *address, size_t size, uint64_t weight, uint32_t tick,
                      const struct sw_caller *caller)
{
    /* The address's last block was freed without passing a hook, or the allocator passed this call on to
     * another hook. */
    struct sw_block *block = sw_block_withdraw(address);
    if (SW_UNLIKELY(block))
        count_free(block);
    else if (!(block = sw_block_claim(address))) {
        sw_agent.lost_samples++;
        return;
    }
    block->size = size;
    block->unseen = (uint32_t)(weight - size);
    block->born = tick;
    if (is_recording_closely() || SW_PEEK(totals_wanted)) {
        struct sw_amount amount = amount_of(block);
        uint32_t stack = sw_capture_block(self, caller, &block->stack, amount, sw_peak_number);
        sw_site_allocated(stack, amount, exact());
        if (SW_UNLIKELY(sw_profiling(SW_EVENT_ALLOC))) {
            self->sampled = true;
            sw_site_share(stack, self->tid, amount);
        }
    } else {
        sw_capture_stack_into(self, caller, &block->stack);
    }
    self->totals.live_bytes += weight;
    sw_block_publish(block, address);
}

SW_INLINE void record_exactly(struct sw_thread *self, void *address, size_t size,
                              const struct sw_caller *caller)
{
    if (SW_UNLIKELY(self->creating_thread) && size > sw_heap_tls_surplus)
        size -= sw_heap_tls_surplus;
    self->totals.alloc_calls++;
    SW_POKE(self->totals.alloc_bytes, self->totals.alloc_bytes + size);
    record(self, address, size, size, coarse_tick(), caller);
}

/* The weight comes from the gap that chose this block, which may no longer be the one in force. */
static SW_OUT_OF_LINE void sample(struct sw_thread *self, void *address, size_t size,
                                  const struct sw_caller *caller)
{
    uint64_t began = sw_now(), weight = sw_sample_weight(size, self->credit_gap);
    self->totals.alloc_calls++;
    sw_heap_renew_credit(self, size);
    record(self, address, size, weight, (uint32_t)(began / SW_BLOCK_TICK_NS), caller);
    if (sw_heap_on_budget()) {
        uint64_t took = sw_now() - began;
        self->totals.heap_sampling_ns += SW_MIN(took, MAX_SAMPLE) + UNTIMED_NS;
    }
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
    if (exact())
        record_exactly(self, block, size, &caller);
    else if (!sw_heap_spend(size)) /* a thread that has only now got a state has new credit */
        sample(self, block, size, &caller);
    sw_leave(self);
    return block;
}
