/* Tells a lock from an earlier one at the same address. Only locks that were nested are known here.
 * A life is the address under a serial number. Lock-free. Context: signal, unless a function says otherwise.
 */
#pragma once
#include "agent/core/base/base.h"

#define SW_LIFE_ADDRESS(life) ((life) & (((uint64_t)1 << 48) - 1))

/* Changes whenever what threads remember of their locks may be out of date. */
extern _Atomic uint64_t sw_lock_epoch;

/* Lives that were ended to make room. */
extern _Atomic uint64_t sw_lock_lives_evicted;

/* 0 for a lock whose end could not be seen, because it is on a stack and no call set it up. */
uint64_t sw_lock_life(uintptr_t lock);
bool sw_lock_lives_on(uint64_t life);

/* The lock is being set up, or destroyed. */
void sw_lock_renewed(const void *lock, bool set_up);

/* Ends the lives of the locks that begin in this range. */
void sw_lock_lives_end(const void *start, size_t size);

/* Context: hook. Before a block that passed sw_block_filter is freed or moved. */
void sw_lock_lives_freeing(const void *block);

/* Notes that the thread has taken the lock, and returns whether no other is known to have. Only the slow
 * paths tell, which is every call of a thread that locks at a modest rate. */
bool sw_lock_note_user(uintptr_t lock, uint32_t birth);

/* The lock is in regular use, whoever its users are. */
void sw_lock_note_established(uintptr_t lock);

/* Whether the lock lies in a module's data, where any thread can reach it from the start. */
bool sw_lock_is_static(uintptr_t lock);
