/* Asks libunwind, through its remote interface, how to leave the function at an address. Context: watcher or
 * tool. */
#pragma once
#include "agent/core/stacks/walk.h"
#include "agent/watch/inspect/host.h"

/* Context: hook. Loads libunwind privately: linked the ordinary way, it would take over C++ exceptions. */
void sw_probe_load(void);

/* An address in libunwind's code; 0 without it. */
uintptr_t sw_probe_code_address(void);

/* Fills in all of the rule but its frame and its module's flags. Without a table entry it is a guess.
 * Returns where the function starts, or 0 if that is not known. */
uintptr_t sw_probe_rule(const struct sw_loaded *module, uintptr_t address, struct sw_unwind_rule *rule);

/* Whether the instruction before this address is a call. For a direct one, *target is where it goes; else 0.
 */
bool sw_follows_call(uintptr_t address, uintptr_t *target);

/* Context: hook. Keeps the watcher out of libunwind, whose locks would stay taken in a child of fork. */
void sw_probe_before_fork(void);
void sw_probe_after_fork(bool in_child);
