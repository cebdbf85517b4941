#include "agent/watch/locks/holders.h"

#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/mutex.h"
#include "agent/core/locks/locks.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/unwinder.h"
#include "agent/watch/process/proc.h"

#define BUCKETS 4096U

enum topic { HOLDS, HELD_WHEN_GONE, WAITS_TO_WRITE, HAS_TID, HAS_HANDLE, NOTE };

struct entry {
    uint64_t key;
    struct sw_thread *thread;
    uint32_t number; /* a position among the thread's locks or among the orphans, or a note */
    uint32_t next;   /* a position, plus one */
    enum topic topic;
};

static uint32_t *bucket_of(const struct sw_holders *holders, enum topic topic, uint64_t key)
{
    return &holders->buckets[sw_mix(key + topic) % BUCKETS];
}

static bool add(struct sw_holders *holders, enum topic topic, uint64_t key, struct sw_thread *thread,
                uint32_t number)
{
    struct entry *entry = SW_VECTOR_ADD(&holders->entries, struct entry);
    if (!entry)
        return false;
    uint32_t *bucket = bucket_of(holders, topic, key);
    *entry = (struct entry){key, thread, number, *bucket, topic};
    *bucket = (uint32_t)SW_VECTOR_COUNT(&holders->entries, struct entry);
    return true;
}

/* The first match, or the one after `previous`. */
static const struct entry *find(const struct sw_holders *holders, enum topic topic, uint64_t key,
                                const struct entry *previous)
{
    for (uint32_t at = previous ? previous->next : *bucket_of(holders, topic, key); at;) {
        const struct entry *entry = &SW_VECTOR_ITEMS(&holders->entries, struct entry)[at - 1];
        if (entry->key == key && entry->topic == topic)
            return entry;
        at = entry->next;
    }
    return NULL;
}

/* The loop's variable is `entry`. */
#define EACH_MATCH(holders, topic, key) \
    for (const struct entry *entry = NULL; (entry = find(holders, topic, key, entry));)

static bool add_thread(struct sw_holders *holders, struct sw_thread *thread)
{
    bool added = add(holders, HAS_TID, (uint64_t)thread->tid, thread, 0) &&
                 add(holders, HAS_HANDLE, thread->handle, thread, 0);
    if (SW_CALL_KIND(SW_PEEK(thread->call.tag)) == SW_WAIT_WRITE_LOCK)
        added &= add(holders, WAITS_TO_WRITE, thread->call.object, thread, 0);
    uint32_t count = __atomic_load_n(&thread->held_count, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; i < count; i++)
        added &= add(holders, HOLDS, thread->held[i].lock & ~SW_HELD_HAS_STACK, thread, i);
    return added;
}

static bool add_orphan(struct sw_holders *holders, uint32_t position)
{
    struct sw_orphan *orphan = SW_VECTOR_ADD(&holders->orphans, struct sw_orphan);
    return orphan && (!sw_orphan_at(position, orphan) ||
                      add(holders, HELD_WHEN_GONE, orphan->held.lock & ~SW_HELD_HAS_STACK, NULL, position));
}

bool sw_holders_gather(struct sw_holders *holders)
{
    *holders = (struct sw_holders){.buckets = sw_allocate(BUCKETS * sizeof *holders->buckets)};
    if (!holders->buckets)
        return false;
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread) && !add_thread(holders, thread))
            return false;
    for (uint32_t i = 0; i < SW_MIN(sw_orphans_count(), SW_MAX_ORPHANS); i++)
        if (!add_orphan(holders, i))
            return false;
    return true;
}

void sw_holders_free(struct sw_holders *holders)
{
    sw_vector_free(&holders->entries);
    sw_vector_free(&holders->orphans);
    if (holders->buckets)
        sw_release(holders->buckets);
}

uint32_t sw_holders_noted(const struct sw_holders *holders, uint64_t key)
{
    const struct entry *entry = find(holders, NOTE, key, NULL);
    return entry ? entry->number : 0;
}

void sw_holders_note(struct sw_holders *holders, uint64_t key, uint32_t number)
{
    add(holders, NOTE, key, NULL, number);
}

struct sw_thread *sw_holders_thread(const struct sw_holders *holders, int tid)
{
    const struct entry *entry = find(holders, HAS_TID, (uint64_t)tid, NULL);
    return entry ? entry->thread : NULL;
}

bool sw_holders_may_be_gone(const struct sw_holders *holders, uintptr_t lock)
{
    return find(holders, HELD_WHEN_GONE, lock, NULL);
}

/* What a lock's own fields say about one way of holding it. */
struct lock_state {
    uint32_t holds;
    int owner; /* 0 where the lock does not say */
    bool shared, robust, prefers_writers;
};

static struct lock_state state_of_mutex(uintptr_t address)
{
    pthread_mutex_t mutex;
    if (sw_read_memory(&mutex, address, sizeof mutex) != sizeof mutex)
        return (struct lock_state){0};
    return (struct lock_state){.holds = sw_mutex_word(&mutex) && sw_mutex_owner(&mutex),
                               .owner = sw_mutex_owner(&mutex),
                               .shared = sw_mutex_kind(&mutex) & SW_MUTEX_SHARED,
                               .robust = sw_mutex_kind(&mutex) & SW_MUTEX_ROBUST};
}

static struct lock_state state_of_rwlock(uintptr_t address, enum sw_wait_kind kind)
{
    pthread_rwlock_t lock;
    if (sw_read_memory(&lock, address, sizeof lock) != sizeof lock)
        return (struct lock_state){0};
    struct lock_state state = {.shared = sw_rwlock_is_shared(&lock),
                               .prefers_writers = sw_rwlock_prefers_writers(&lock)};
    if (kind == SW_WAIT_WRITE_LOCK) {
        state.owner = sw_rwlock_writer(&lock);
        state.holds = state.owner != 0;
    } else if (!(sw_rwlock_word(&lock) & SW_RWLOCK_WRITE_PHASE)) {
        state.holds = sw_rwlock_readers(&lock);
    }
    return state;
}

static struct lock_state state_of(uintptr_t address, enum sw_wait_kind kind)
{
    int word;
    if (sw_lock_is_handed_over(address) || !sw_relies_on(SW_GLIBC_LOCK_FIELDS))
        return (struct lock_state){0};
    if (kind == SW_WAIT_MUTEX)
        return state_of_mutex(address);
    if (kind == SW_WAIT_READ_LOCK || kind == SW_WAIT_WRITE_LOCK)
        return state_of_rwlock(address, kind);
    if (sw_read_memory(&word, address, sizeof word) != sizeof word)
        return (struct lock_state){0};
    if (kind == SW_WAIT_ONCE)
        return (struct lock_state){.holds = word & SW_ONCE_RUNNING ? 1U : 0U};
    return (struct lock_state){.holds = sw_spin_lock_is_taken(word) ? 1 : 0,
                               .shared = !sw_memory_is_private(address)};
}

/* What a thread held when it forked, its copy in the child holds, unless the two share the lock. */
static bool fits(const struct lock_state *state, int tid, int tid_before_fork)
{
    if (state->owner)
        return state->owner == tid || (state->owner == tid_before_fork && !state->shared);
    return state->holds && !(tid_before_fork && state->shared);
}

static bool thread_fits(const struct lock_state *state, const struct sw_thread *thread,
                        const struct sw_held *held)
{
    /* An exception leaves a once routine listed, and the thread may be back to wait for it. */
    if (sw_held_kind(held->lock) == SW_WAIT_ONCE &&
        (!sw_still_in_call(&held->caller) ||
         (SW_PEEK(thread->call.tag) && thread->call.caller.sp == held->caller.sp)))
        return false;
    return fits(state, thread->tid, thread->tid_before_fork);
}

bool sw_still_holds(const struct sw_thread *thread, const struct sw_held *held)
{
    struct lock_state state = state_of(SW_HELD_ADDRESS(held->lock), sw_held_kind(held->lock));
    return state.holds && thread_fits(&state, thread, held);
}

/* The parent may still release a lock that it shares, and the kernel releases a robust one. */
static const struct sw_orphan *find_orphan(const struct sw_holders *holders, uint64_t key,
                                           const struct lock_state *state)
{
    EACH_MATCH(holders, HELD_WHEN_GONE, key)
    {
        const struct sw_orphan *orphan = &SW_VECTOR_ITEMS(&holders->orphans, struct sw_orphan)[entry->number];
        if (fits(state, orphan->tid, orphan->tid_before_fork) &&
            !(orphan->fate == SW_STATE_ENDED ? state->robust : state->shared))
            return orphan;
    }
    return NULL;
}

static void add_found(struct sw_vector *threads, const struct entry *entry)
{
    struct sw_thread **place = entry ? SW_VECTOR_ADD(threads, struct sw_thread *) : NULL;
    if (place)
        *place = entry->thread;
}

static const struct sw_orphan *find_holders(const struct sw_holders *holders, enum sw_wait_kind kind,
                                            uintptr_t lock, const struct lock_state *state,
                                            struct sw_vector *threads)
{
    uint64_t key = sw_held_tagged((const void *)lock, kind);
    uint32_t listed = 0;
    size_t size_before = threads->size;
    if (!state->holds)
        return NULL;
    EACH_MATCH(holders, HOLDS, key)
    if (thread_fits(state, entry->thread, &entry->thread->held[entry->number])) {
        add_found(threads, entry);
        listed++;
    }
    /* Some threads' lists of held locks are stale, and nothing says which. */
    if (listed > state->holds && !state->owner)
        threads->size = size_before;
    if (listed >= state->holds)
        return NULL;
    const struct sw_orphan *orphan = find_orphan(holders, key, state);
    /* A thread's list may be too short for all its locks. The owner's tid is tried last, since it may have
     * been a dead thread's. */
    if (!orphan && state->owner && !state->shared)
        add_found(threads, find(holders, HAS_TID, (uint64_t)state->owner, NULL));
    return orphan;
}

const struct sw_orphan *sw_holders_find(const struct sw_holders *holders, enum sw_wait_kind kind,
                                        uintptr_t object, struct sw_vector *threads)
{
    if (kind == SW_WAIT_JOIN) {
        add_found(threads, find(holders, HAS_HANDLE, object, NULL));
        return NULL;
    }
    enum sw_wait_kind alone = kind == SW_WAIT_READ_LOCK ? SW_WAIT_WRITE_LOCK : kind;
    struct lock_state state = state_of(object, alone);
    if (state.holds || alone != SW_WAIT_WRITE_LOCK)
        return find_holders(holders, alone, object, &state, threads);
    state = state_of(object, SW_WAIT_READ_LOCK);
    if (kind == SW_WAIT_WRITE_LOCK)
        return find_holders(holders, SW_WAIT_READ_LOCK, object, &state, threads);
    if (state.holds && state.prefers_writers)
        add_found(threads, find(holders, WAITS_TO_WRITE, object, NULL));
    return NULL;
}
