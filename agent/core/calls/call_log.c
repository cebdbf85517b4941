#include "agent/core/calls/call_log.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/core/base/pages.h"

#define CHUNK_SLOTS 4096U
#define CHUNK_SIZE (CHUNK_SLOTS * sizeof(struct slot))
#define MAX_CHUNKS 128U
#define WARM_CHUNKS 2U
#define WAKE_EVERY 2048U
#define TEXT_SIZE (offsetof(struct sw_logged_call, thread) + sizeof(uint32_t))
#define MAX_TEXT_SLOTS ((SW_IO_TARGET_SIZE + TEXT_SIZE - 1) / TEXT_SIZE)
#define STAMP_STEP 8U
#define COPIES_FROM_A_PLACE 8U /* between two drains */
#define COPIES_IN_ALL 512U     /* between two looks */
/* A slot that stays half written for twice this time belongs to a thread that a signal handler has taken
 * away. */
#define PATIENCE (250 * SW_MILLISECOND)

/* A name fills the slots after its call's. The call's stamp is written last: the round, plus their number. */
struct slot {
    char bytes[TEXT_SIZE];
    _Atomic uint32_t stamp;
};

static const struct {
    int64_t burst, each_second;
} limits[SW_ALLOWANCES] = {{1 << 17, 10000}, {1 << 17, 10000}, {1 << 14, 2000}};

static _Atomic(void *) chunks[MAX_CHUNKS];

static struct {
    _Atomic uint64_t head; /* the round, in steps of STAMP_STEP, above the number of slots claimed */
    _Atomic int64_t spent[SW_ALLOWANCES];
    uint32_t copies_in_all;
    uint8_t copies[256];
} shared;

/* Only the watcher writes this state. */
static struct {
    uint32_t taken, claimed_lately, claimed_long_ago;
    bool gave_up; /* on a slot, which may still be written */
    uint64_t renewed_ns, given_back, lost[SW_ALLOWANCES];
} own;

/* The slot must have been claimed. */
static struct slot *slot_at(uint32_t index)
{
    struct slot *chunk = atomic_load_explicit(&chunks[index / CHUNK_SLOTS], memory_order_acquire);
    return &chunk[index % CHUNK_SLOTS];
}

static uint32_t stamp_of(uint64_t head)
{
    return (uint32_t)(head >> 32) | 1U << 31;
}

static bool has_left(enum sw_call_allowance allowance)
{
    return atomic_load_explicit(&shared.spent[allowance], memory_order_relaxed) < limits[allowance].burst;
}

bool sw_call_log_admit(struct sw_thread *self, enum sw_wait_kind kind, uint64_t length_ns)
{
    enum sw_call_allowance sort = SW_ALLOWANCE_OF(kind);
    enum sw_call_allowance allowance = has_left(sort) || length_ns < SW_LONG_CALL ? sort : SW_ALLOW_LONG;
    if (!has_left(allowance)) {
        self->calls.lost[sort]++;
        return false;
    }
    if (!sw_in_own_process())
        return false;
    shared.spent[allowance]++;
    return true;
}

static bool has_room_for(uint32_t index)
{
    uint32_t chunk = index / CHUNK_SLOTS;
    if (chunk >= MAX_CHUNKS)
        return false;
    return chunks[chunk] ||
           ((!chunk || !sw_agent.short_of_space) && sw_pages_once(&chunks[chunk], CHUNK_SIZE));
}

void sw_call_log_add(struct sw_thread *self, const struct sw_logged_call *call, const char *name)
{
    size_t length = name ? strnlen(name, SW_IO_TARGET_SIZE - 1) : 0;
    uint32_t text_slots = length ? (uint32_t)(length / TEXT_SIZE + 1) : 0;
    uint64_t head = atomic_load_explicit(&shared.head, memory_order_relaxed);
    do {
        if (!has_room_for((uint32_t)head + text_slots)) {
            self->calls.lost[SW_ALLOWANCE_OF(call->row.wait_kind)]++;
            return;
        }
    } while (!atomic_compare_exchange_weak(&shared.head, &head, head + 1 + text_slots));
    uint32_t first = (uint32_t)head;
    for (size_t at = 0; text_slots && at <= length; at += TEXT_SIZE) {
        char *text = slot_at(first + 1 + (uint32_t)(at / TEXT_SIZE))->bytes;
        memcpy(text, name + at, SW_MIN(length - at, TEXT_SIZE));
        if (length - at < TEXT_SIZE)
            text[length - at] = '\0';
    }
    memcpy(slot_at(first)->bytes, call, TEXT_SIZE);
    atomic_store_explicit(&slot_at(first)->stamp, stamp_of(head) + text_slots, memory_order_release);
    self->sampled = true;
    if (first % WAKE_EVERY + 1 + text_slots >= WAKE_EVERY)
        sw_wake_watcher();
}

static uint8_t *copies_from(const struct sw_caller *caller)
{
    return &shared.copies[sw_mix(caller->pc ^ caller->sp << 17) % SW_COUNT_OF(shared.copies)];
}

bool sw_call_log_may_copy(const struct sw_caller *caller)
{
    return SW_PEEK(shared.copies_in_all) < COPIES_IN_ALL &&
           SW_PEEK(*copies_from(caller)) < COPIES_FROM_A_PLACE;
}

void sw_call_log_copied(const struct sw_caller *caller)
{
    __atomic_fetch_add(&shared.copies_in_all, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(copies_from(caller), 1, __ATOMIC_RELAXED);
    sw_wake_watcher();
}

uint64_t sw_call_log_admitted(void)
{
    uint64_t admitted = SW_PEEK(own.given_back);
    for (size_t i = 0; i < SW_ALLOWANCES; i++)
        admitted += (uint64_t)shared.spent[i];
    return admitted;
}

uint64_t sw_call_log_lost(enum sw_call_allowance sort)
{
    uint64_t lost = SW_PEEK(own.lost[sort]);
    SW_EACH_THREAD(thread)
        lost += SW_PEEK(thread->calls.lost[sort]);
    return lost;
}

void sw_call_log_lose(enum sw_wait_kind kind)
{
    own.lost[SW_ALLOWANCE_OF(kind)]++;
}

/* Returns how many slots the next call fills, or 0 if it is not complete. */
static uint32_t take_one(void (*take)(struct sw_logged_call *, const char *), uint64_t head)
{
    struct slot *slot = slot_at(own.taken);
    uint32_t text_slots = atomic_load_explicit(&slot->stamp, memory_order_acquire) - stamp_of(head);
    if (text_slots > MAX_TEXT_SLOTS)
        return 0;
    struct sw_logged_call call;
    char name[MAX_TEXT_SLOTS * TEXT_SIZE + 1];
    memcpy(&call, slot->bytes, TEXT_SIZE);
    for (uint32_t i = 0; i < text_slots; i++)
        memcpy(name + i * TEXT_SIZE, slot_at(own.taken + 1 + i)->bytes, TEXT_SIZE);
    name[text_slots * TEXT_SIZE] = '\0';
    take(&call, name);
    return 1 + text_slots;
}

static void advance(uint32_t slots)
{
    uint32_t chunk = own.taken / CHUNK_SLOTS;
    own.taken += slots;
    if (own.taken / CHUNK_SLOTS > chunk && chunk >= WARM_CHUNKS)
        SW_SYSCALL(madvise, chunks[chunk], CHUNK_SIZE, MADV_DONTNEED);
}

/* False if a slot that may yet be written was in the way. */
static bool take_up_to(void (*take)(struct sw_logged_call *, const char *), uint64_t head, bool last)
{
    for (bool skipping = false; own.taken < (uint32_t)head;) {
        uint32_t slots = take_one(take, head);
        if (!slots && last && !skipping) {
            sw_nap(100 * SW_MICROSECOND);
            slots = take_one(take, head);
        }
        if (!slots && !last && own.taken >= own.claimed_long_ago)
            return false;
        own.lost[SW_ALLOW_IO] += !slots && !skipping;
        skipping = !slots;
        own.gave_up |= skipping;
        advance(SW_MAX(slots, 1U));
    }
    return true;
}

void sw_call_log_drain(void (*take)(struct sw_logged_call *call, const char *name), bool last)
{
    uint64_t head = atomic_load(&shared.head);
    for (int tries = 0; tries < 4 && (uint32_t)head && take_up_to(take, head, last); tries++)
        if (atomic_compare_exchange_strong(&shared.head, &head, ((head >> 32) + STAMP_STEP) << 32)) {
            own.taken = own.claimed_lately = own.claimed_long_ago = 0;
            break;
        }
    for (size_t i = 0; SW_PEEK(shared.copies_in_all) && i < SW_COUNT_OF(shared.copies); i++)
        SW_POKE(shared.copies[i], 0);
}

void sw_call_log_renew(uint64_t now)
{
    SW_POKE(shared.copies_in_all, 0);
    if (own.renewed_ns && now - own.renewed_ns < PATIENCE * 9 / 10)
        return;
    int64_t milliseconds = own.renewed_ns ? (int64_t)((now - own.renewed_ns) / SW_MILLISECOND) : 0;
    own.renewed_ns = now;
    for (size_t i = 0; i < SW_ALLOWANCES; i++) {
        int64_t earned = SW_MIN(limits[i].each_second * milliseconds / 1000, atomic_load(&shared.spent[i]));
        SW_POKE(own.given_back, own.given_back + (uint64_t)earned);
        shared.spent[i] -= earned;
    }
    own.claimed_long_ago = own.claimed_lately;
    own.claimed_lately = (uint32_t)atomic_load(&shared.head);
}

void sw_call_log_shrink(void)
{
    uint64_t empty = shared.head >> 32 << 32, full = empty + (uint64_t)MAX_CHUNKS * CHUNK_SLOTS;
    if (!chunks[0] || own.gave_up || !atomic_compare_exchange_strong(&shared.head, &empty, full))
        return;
    for (size_t i = 0; i < MAX_CHUNKS && chunks[i]; i++)
        sw_pages_unmap(atomic_exchange(&chunks[i], NULL), CHUNK_SIZE);
    shared.head = ((empty >> 32) + STAMP_STEP) << 32;
}

void sw_call_log_forked(void)
{
    uint64_t round = (shared.head >> 32) + STAMP_STEP;
    if (!chunks[0] && !own.renewed_ns)
        return;
    memset(&shared, 0, sizeof shared);
    memset(&own, 0, sizeof own);
    shared.head = round << 32;
}
