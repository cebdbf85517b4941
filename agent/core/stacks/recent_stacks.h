/* Stacks that a thread has walked lately, by the place and depth of the call. One is recognised by comparing
 * the words that its walk depended on: loads that, unlike a walk's, do not wait for each other.
 * Context: hook, between sw_enter and sw_leave, for a caller on the thread's own stack. */
#pragma once
#include "agent/core/stacks/walk.h"
#include "agent/core/state/thread.h"

/* The interned id of the caller's stack, or 0. */
uint32_t sw_recent_stacks_find(struct sw_thread *self, const struct sw_caller *caller);

/* Room for the next walk to note what it depends on; NULL if there is none. */
struct sw_walk_basis *sw_recent_stacks_prepare(struct sw_thread *self);

/* Remembers the walk that followed sw_recent_stacks_prepare. */
void sw_recent_stacks_keep(struct sw_thread *self, const struct sw_caller *caller, uint32_t id);
