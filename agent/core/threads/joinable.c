#include "agent/core/threads/joinable.h"

#include "agent/core/base/notes.h"
#include "agent/core/base/pages.h"
#include "agent/core/stacks/capture.h"

#define CHUNK_SLOTS 512U
#define MAX_CHUNKS 128U
#define MAX_SLOTS (CHUNK_SLOTS * MAX_CHUNKS)

/* A claim is odd, unlike a pthread_t, and is a serial number above its slot. */
#define CLAIM(serial, slot) (((serial) * (uint64_t)MAX_SLOTS + (slot)) << 1 | 1)
#define SLOT_OF(claim) ((uint32_t)((claim) >> 1) % MAX_SLOTS)

/* The ids lie together because they are searched in order, which is cheap beside creating a thread. */
struct chunk {
    _Atomic uintptr_t ids[CHUNK_SLOTS]; /* 0, a claim or a pthread_t */
    struct sw_joinable threads[CHUNK_SLOTS];
};

static _Atomic(void *) chunks[MAX_CHUNKS];
static _Atomic uint32_t slots_used;
static _Atomic uint64_t claims;

static struct chunk *chunk_of(uint32_t slot)
{
    return atomic_load_explicit(&chunks[slot / CHUNK_SLOTS], memory_order_acquire);
}

static _Atomic uintptr_t *id_at(uint32_t slot)
{
    return &chunk_of(slot)->ids[slot % CHUNK_SLOTS];
}

static uint64_t take_slot(void)
{
    uint64_t serial = ++claims;
    for (uint32_t slot = 0; slot < MAX_SLOTS; slot++) {
        if (slot % CHUNK_SLOTS == 0 && !sw_pages_once(&chunks[slot / CHUNK_SLOTS], sizeof(struct chunk)))
            break;
        uintptr_t none = 0;
        if (*id_at(slot) || !atomic_compare_exchange_strong(id_at(slot), &none, CLAIM(serial, slot)))
            continue;
        uint32_t used = slots_used;
        while (used <= slot && !atomic_compare_exchange_weak(&slots_used, &used, slot + 1))
            continue;
        return CLAIM(serial, slot);
    }
    sw_note(SW_NOTE_FEATURE_OFF, "some unjoined threads are not counted, for lack of room");
    return 0;
}

uint64_t sw_joinable_claim(struct sw_thread *self, struct sw_thread *thread, const struct sw_caller *caller)
{
    uint64_t claim = take_slot();
    if (!claim)
        return 0;
    struct sw_joinable *entry = &chunk_of(SLOT_OF(claim))->threads[SLOT_OF(claim) % CHUNK_SLOTS];
    SW_POKE(thread->join_claim, claim);
    entry->claim = claim;
    entry->thread = thread;
    entry->start = (uintptr_t)thread->start;
    entry->created_ns = sw_now();
    sw_capture_stack_into(self, caller, &entry->stack);
    return claim;
}

void sw_joinable_identify(uint64_t claim, uintptr_t id)
{
    uintptr_t expected = claim;
    if (claim)
        atomic_compare_exchange_strong(id_at(SLOT_OF(claim)), &expected, id);
}

void sw_joinable_begin(uint64_t claim, uintptr_t id)
{
    if (!claim)
        return;
    sw_joinable_identify(claim, id);
    uint32_t slot = SLOT_OF(claim);
    uintptr_t said = *id_at(slot);
    if (said && !(said & 1) && SW_PEEK(chunk_of(slot)->threads[slot % CHUNK_SLOTS].claim) == claim)
        atomic_compare_exchange_strong(id_at(slot), &said, id);
}

bool sw_joinable_pending(uint64_t claim)
{
    return claim && *id_at(SLOT_OF(claim)) == claim;
}

_Atomic uintptr_t *sw_joinable_find(uintptr_t id)
{
    for (uint32_t slot = 0, used = slots_used; slot < used; slot++)
        if (*id_at(slot) == id)
            return id_at(slot);
    return NULL;
}

void sw_joinable_release(_Atomic uintptr_t *found, uintptr_t id)
{
    if (found)
        atomic_compare_exchange_strong(found, &id, 0);
}

uint64_t sw_joinable_ended(void (*visit)(const struct sw_joinable *ended, void *context), void *context)
{
    uint64_t count = 0;
    for (uint32_t slot = 0, used = slots_used; slot < used; slot++) {
        uintptr_t id = *id_at(slot);
        if (!id || id & 1)
            continue;
        struct sw_joinable entry = chunk_of(slot)->threads[slot % CHUNK_SLOTS];
        bool runs = entry.thread->life != SW_THREAD_FREE && SW_PEEK(entry.thread->join_claim) == entry.claim;
        if (runs || *id_at(slot) != id)
            continue;
        count++;
        if (visit)
            visit(&entry, context);
    }
    return count;
}

void sw_joinable_forked(void)
{
    for (uint32_t slot = 0; slot < slots_used; slot++)
        *id_at(slot) = 0;
    slots_used = 0;
}
