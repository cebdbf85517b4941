/* Stacks that the agent's tables refer to, each kept once and for good. Lock-free.
 * The table is bounded. As it fills, new stacks keep fewer of their outer frames, which leaves few distinct
 * ones. */
#pragma once
#include "agent/core/base/base.h"

/* An id with this bit is a ticket: the watcher has yet to finish the walk. */
#define SW_STACK_TICKET 0x80000000U

struct sw_interned_stack {
    _Atomic uint32_t next;
    uint16_t count, flags;
    uint64_t hash;
    _Atomic uint32_t site; /* see sites.h; 0 until it has one */
    uint64_t frames[];
};

/* Context: hook. Once, before any other function here. */
bool sw_stacks_create(bool large);

/* Context: signal. */
uint64_t sw_stack_hash(const uint64_t *frames, uint32_t count, uint32_t flags);

/* Context: hook. Returns an id, or 0 if there is no room. */
uint32_t sw_stack_intern(const uint64_t *frames, uint32_t count, uint32_t flags);

/* Context: signal. `id` is neither 0 nor a ticket. */
const struct sw_interned_stack *sw_stack_at(uint32_t id);

/* Context: signal. The `site` of the stack with this id. */
_Atomic uint32_t *sw_stack_site(uint32_t id);

/* Context: hook. */
uint32_t sw_stack_new_ticket(void);

/* Context: watcher. */
void sw_stack_redeem(uint32_t ticket, uint32_t id);

/* Context: watcher. The id itself, or what a recent ticket stood for, or 0. */
uint32_t sw_stack_settled(uint32_t id_or_ticket);
