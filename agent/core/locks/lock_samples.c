#include "agent/core/locks/lock_samples.h"

#define NARROWEST_GAP_BITS 18U /* about a quarter of a millisecond */
#define MAX_GAP_BITS 52U
/* The gap doubles after so many samples, so a million times the waiting takes only 320 more. */
#define SAMPLES_A_DOUBLING 16U

enum { FREE, FILLING, FULL };

static struct slot {
    _Atomic uint32_t state;
    struct sw_lock_sample sample;
} slots[SW_MAX_LOCK_SAMPLES];

static _Atomic uint32_t chosen; /* since the watcher's last look */
static atomic_bool used;

bool sw_lock_sample_choose(uint64_t waited_ns, uint64_t *random, struct sw_lock_sample *sample)
{
    uint32_t doublings = atomic_load_explicit(&chosen, memory_order_relaxed) / SAMPLES_A_DOUBLING;
    uint64_t gap = 1ULL << SW_MIN(NARROWEST_GAP_BITS + doublings, MAX_GAP_BITS);
    if ((sw_random(random) & (gap - 1)) >= waited_ns)
        return false;
    sample->waited_ns = waited_ns;
    sample->stands_for_ns = SW_MAX(waited_ns, gap);
    return true;
}

bool sw_lock_sample_add(const struct sw_lock_sample *sample)
{
    uint32_t first = chosen++;
    for (uint32_t i = 0; i < SW_MAX_LOCK_SAMPLES; i++) {
        struct slot *slot = &slots[(first + i) % SW_MAX_LOCK_SAMPLES];
        uint32_t expected = FREE;
        if (!atomic_compare_exchange_strong(&slot->state, &expected, FILLING))
            continue;
        slot->sample = *sample;
        slot->state = FULL;
        used = true;
        return true;
    }
    return false;
}

size_t sw_lock_samples_take(struct sw_lock_sample out[SW_MAX_LOCK_SAMPLES])
{
    if (!atomic_exchange(&used, false))
        return 0;
    size_t count = 0;
    for (struct slot *slot = slots; slot < slots + SW_MAX_LOCK_SAMPLES; slot++) {
        if (slot->state != FULL)
            continue;
        out[count++] = slot->sample;
        slot->state = FREE;
    }
    chosen = 0;
    return count;
}

void sw_lock_samples_reset(void)
{
    if (!chosen && !used)
        return;
    for (struct slot *slot = slots; slot < slots + SW_MAX_LOCK_SAMPLES; slot++)
        slot->state = FREE;
    chosen = 0;
    used = false;
}
