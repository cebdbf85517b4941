/* Which recording is a run's main one: the one that its summary, its page and its verdict speak of.
 * Context: tool. */
#pragma once
#include <stdbool.h>

#include "agent/abi/records.h"

/* Whether `one` is a better choice than `other`, which may be NULL. The program that the run began with
 * comes first, and then the earliest process; of a process that called exec, its last program. */
bool sw_is_preferred_main(const struct sw_process_head *one, const struct sw_process_head *other);
