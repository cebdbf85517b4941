#include "agent/core/stacks/recent_stacks.h"

#include "agent/core/base/pages.h"

#define SET_BITS 8
#define WAYS 8U
#define ROOM (480 * SW_KIB)
#define STRIDE 4U /* words compared for each branch */

struct entry {
    struct sw_caller caller;
    uint32_t id;
    struct sw_walk_basis basis; /* its words follow */
};

#define MAX_ENTRY_SIZE (sizeof(struct entry) + (SW_MAX_BASIS_WORDS + STRIDE) * sizeof(struct sw_stack_word))

/* When the room is full, all is forgotten. */
struct sw_recent_stacks {
    uintptr_t stack_high; /* the state may pass to a thread with another stack */
    uint32_t unloads, used;
    uint32_t sets[1U << SET_BITS][WAYS]; /* offsets in `room`, latest first; 0 for none */
    char room[ROOM];
};

SW_INLINE uint32_t *set_of(struct sw_recent_stacks *recent, const struct sw_caller *caller)
{
    return recent->sets[(caller->pc ^ caller->sp << 17) * 0x9e3779b97f4a7c15ULL >> (64 - SET_BITS)];
}

SW_INLINE struct entry *entry_at(struct sw_recent_stacks *recent, uint32_t offset)
{
    return (struct entry *)(recent->room + offset);
}

SW_INLINE struct sw_stack_word *words_of(struct entry *entry)
{
    return (struct sw_stack_word *)(entry + 1);
}

SW_INLINE bool valid(const struct sw_recent_stacks *recent, const struct sw_thread *self)
{
    return recent->stack_high == self->stack_high &&
           recent->unloads == atomic_load_explicit(&sw_unloads, memory_order_relaxed);
}

SW_INLINE bool matches(struct entry *entry, const struct sw_caller *caller)
{
    if (entry->caller.pc != caller->pc || entry->caller.sp != caller->sp ||
        (entry->basis.uses_frame_pointer && entry->caller.bp != caller->bp))
        return false;
    const struct sw_stack_word *word = words_of(entry), *end = word + entry->basis.count;
    for (; word < end; word += STRIDE)
        if ((*word[0].at ^ word[0].value) | (*word[1].at ^ word[1].value) | (*word[2].at ^ word[2].value) |
            (*word[3].at ^ word[3].value))
            return false;
    return true;
}

SW_INLINE void put_first(uint32_t *set, unsigned last_way, uint32_t offset)
{
    for (unsigned way = 0; way <= last_way; way++) {
        uint32_t displaced = set[way];
        set[way] = offset;
        offset = displaced;
    }
}

uint32_t sw_recent_stacks_find(struct sw_thread *self, const struct sw_caller *caller)
{
    struct sw_recent_stacks *recent = self->recent_stacks;
    if (SW_UNLIKELY(!recent || !valid(recent, self)))
        return 0;
    uint32_t *set = set_of(recent, caller);
    for (unsigned way = 0; way < WAYS && set[way]; way++) {
        struct entry *entry = entry_at(recent, set[way]);
        if (matches(entry, caller)) {
            if (way)
                put_first(set, way, set[way]);
            return entry->id;
        }
    }
    return 0;
}

struct sw_walk_basis *sw_recent_stacks_prepare(struct sw_thread *self)
{
    if (sw_agent.short_of_space ||
        (!self->recent_stacks && !(self->recent_stacks = sw_pages_map(sizeof *self->recent_stacks))))
        return NULL;
    struct sw_recent_stacks *recent = self->recent_stacks;
    if (!valid(recent, self) || recent->used + MAX_ENTRY_SIZE > ROOM) {
        for (size_t set = 0; set < SW_COUNT_OF(recent->sets); set++)
            SW_POKE(recent->sets[set][0], 0);
        recent->stack_high = self->stack_high;
        recent->unloads = atomic_load(&sw_unloads);
        recent->used = sizeof(uint64_t);
    }
    struct entry *entry = entry_at(recent, recent->used);
    entry->basis = (struct sw_walk_basis){.words = words_of(entry)};
    return atomic_load(&sw_unloads_running) ? NULL : &entry->basis;
}

void sw_recent_stacks_keep(struct sw_thread *self, const struct sw_caller *caller, uint32_t id)
{
    struct sw_recent_stacks *recent = self->recent_stacks;
    struct entry *entry = entry_at(recent, recent->used);
    struct sw_walk_basis *basis = &entry->basis;
    if (basis->incomplete || !id)
        return;
    while (basis->count % STRIDE)
        basis->words[basis->count++] = basis->words[0];
    entry->caller = *caller;
    entry->id = id;

    /* Entries after the first 0 of a set are stale, from before the set was emptied. */
    uint32_t *set = set_of(recent, caller);
    unsigned filled = 0;
    while (filled < WAYS - 1 && set[filled])
        filled++;
    if (!set[filled] && filled + 1 < WAYS)
        set[filled + 1] = 0;
    put_first(set, filled, recent->used);
    recent->used += (uint32_t)(sizeof *entry + basis->count * sizeof *basis->words);
}
