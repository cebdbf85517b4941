#include "agent/core/locks/lock_lives.h"

#include <dlfcn.h>

#include "agent/core/base/real.h"
#include "agent/core/heap/blocks.h"
#include "agent/core/locks/locks.h"

#define BUCKETS 256U
#define WAYS 8U
#define GRAIN_SHIFT 8
/* How far into a block a lock may lie for free to be sure to notice it. */
#define REACH (4 * SW_KIB)
#define ESTABLISHED 0xffffU

_Atomic uint64_t sw_lock_epoch __attribute__((aligned(64)));
_Atomic uint64_t sw_lock_lives_evicted;

static _Atomic uint64_t lives[BUCKETS][WAYS] __attribute__((aligned(64)));
static _Atomic uint64_t serial;
/* A lock's address under its only user, or under ESTABLISHED. Another lock may take the cell. */
static _Atomic uint64_t users[2048];
/* Locks on a stack that an init call set up. A later lock at the same address will most likely have such a
 * call too. */
static _Atomic uintptr_t set_up_on_stack[64];

/* The same functions that the hooks call, whichever allocator they are made to use. */
SW_REAL_SLOT(free);
SW_REAL_SLOT(malloc_usable_size);

static _Atomic uint64_t *bucket_of(uintptr_t address)
{
    return lives[((address >> GRAIN_SHIFT) * 0x9e3779b97f4a7c15ULL >> 40) % BUCKETS];
}

static void watch_blocks_around(uintptr_t lock, int change)
{
    sw_blocks_look_between(lock - SW_MIN(lock, REACH), lock, change);
}

static _Atomic uint64_t *user_cell(uintptr_t lock)
{
    return &users[sw_mix(lock) % SW_COUNT_OF(users)];
}

static void forget_users(uintptr_t lock)
{
    if (SW_LIFE_ADDRESS(atomic_load_explicit(user_cell(lock), memory_order_relaxed)) == lock)
        atomic_store_explicit(user_cell(lock), 0, memory_order_relaxed);
}

static bool has_life(uintptr_t lock)
{
    _Atomic uint64_t *bucket = bucket_of(lock);
    for (unsigned way = 0; way < WAYS; way++)
        if (SW_LIFE_ADDRESS(bucket[way]) == lock)
            return true;
    return false;
}

bool sw_lock_note_user(uintptr_t lock, uint32_t birth)
{
    uint64_t mine = (uint64_t)(birth % ESTABLISHED) << 48 | lock,
             noted = atomic_load_explicit(user_cell(lock), memory_order_relaxed);
    bool alone = SW_LIFE_ADDRESS(noted) == lock ? noted == mine : !has_life(lock);
    uint64_t due = alone ? mine : (uint64_t)ESTABLISHED << 48 | lock;
    if (noted != due)
        atomic_store_explicit(user_cell(lock), due, memory_order_relaxed);
    return alone;
}

void sw_lock_note_established(uintptr_t lock)
{
    atomic_store_explicit(user_cell(lock), (uint64_t)ESTABLISHED << 48 | lock, memory_order_relaxed);
}

bool sw_lock_is_static(uintptr_t lock)
{
    struct dl_find_object module;
    return _dl_find_object((void *)lock, &module) == 0;
}

static void ended(uint64_t life)
{
    forget_users(SW_LIFE_ADDRESS(life));
    watch_blocks_around(SW_LIFE_ADDRESS(life), -1);
    sw_lock_epoch++;
}

static bool is_on_a_stack(uintptr_t address)
{
    SW_EACH_THREAD(thread)
        if (sw_thread_running(thread) && address >= thread->stack_low && address < thread->stack_high)
            return true;
    return false;
}

static _Atomic uintptr_t *stack_cell(uintptr_t lock)
{
    return &set_up_on_stack[lock / sizeof(uintptr_t) % SW_COUNT_OF(set_up_on_stack)];
}

void sw_lock_renewed(const void *lock, bool set_up)
{
    uintptr_t address = (uintptr_t)lock;
    const struct sw_thread *self = sw_self;
    if (address >= self->stack_low && address < self->stack_high)
        atomic_store_explicit(stack_cell(address), set_up ? address : 0, memory_order_relaxed);
    sw_lock_take_back(lock);
    forget_users(address);
    sw_lock_lives_end(lock, 1);
}

uint64_t sw_lock_life(uintptr_t lock)
{
    _Atomic uint64_t *bucket = bucket_of(lock), *place = NULL;
    for (unsigned way = 0; way < WAYS; way++) {
        uint64_t life = bucket[way];
        if (SW_LIFE_ADDRESS(life) == lock)
            return life;
        if (!life)
            place = &bucket[way];
    }
    if (SW_LIFE_ADDRESS(lock) != lock || (*stack_cell(lock) != lock && is_on_a_stack(lock)))
        return 0;
    uint64_t number = ++serial, life = number << 48 | lock;
    watch_blocks_around(lock, 1);
    uint64_t evicted = atomic_exchange(place ? place : &bucket[sw_mix(number) % WAYS], life);
    if (evicted) {
        ended(evicted);
        sw_lock_lives_evicted++;
    }
    return life;
}

bool sw_lock_lives_on(uint64_t life)
{
    _Atomic uint64_t *bucket = bucket_of(SW_LIFE_ADDRESS(life));
    for (unsigned way = 0; way < WAYS; way++)
        if (bucket[way] == life)
            return true;
    return false;
}

void sw_lock_lives_end(const void *start, size_t size)
{
    if (!size || !atomic_load_explicit(&serial, memory_order_relaxed))
        return;
    uintptr_t low = (uintptr_t)start;
    size_t grains = ((low + size - 1) >> GRAIN_SHIFT) - (low >> GRAIN_SHIFT) + 1;
    for (size_t i = 0; i < SW_MIN(grains, BUCKETS); i++) {
        _Atomic uint64_t *bucket = grains >= BUCKETS ? lives[i] : bucket_of(low + (i << GRAIN_SHIFT));
        for (unsigned way = 0; way < WAYS; way++) {
            uint64_t life = atomic_load_explicit(&bucket[way], memory_order_relaxed);
            if (life && SW_LIFE_ADDRESS(life) - low < size &&
                atomic_compare_exchange_strong(&bucket[way], &life, 0))
                ended(life);
        }
    }
}

/* An allocator that lacks malloc_usable_size leaves the C library's, which must not see its blocks. */
static bool allocator_tells_sizes(void)
{
    static _Atomic enum { UNKNOWN, YES, NO } answer;
    if (answer == UNKNOWN) {
        struct dl_find_object frees, measures;
        bool same = _dl_find_object(sw_real_free.function, &frees) == 0 &&
                    _dl_find_object(sw_real_malloc_usable_size.function, &measures) == 0 &&
                    frees.dlfo_link_map == measures.dlfo_link_map;
        answer = same ? YES : NO;
    }
    return answer == YES;
}

void sw_lock_lives_freeing(const void *block)
{
    if (!block || !atomic_load_explicit(&serial, memory_order_relaxed))
        return;
    size_t (*usable_size)(const void *) = (size_t(*)(const void *))sw_real_malloc_usable_size.function;
    sw_lock_lives_end(block, allocator_tells_sizes() ? usable_size(block) : REACH);
}
