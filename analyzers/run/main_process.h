/* Which recording is a run's main one: the one that its summary and its page speak of. Context: tool. */
#pragma once
#include <stdbool.h>

#include "agent/abi/records.h"

/* Whether `one` is a better choice than `other`, which may be NULL. The program that the run began with
 * comes first, and then the earliest process; of a process that called exec, its last program. */
bool sw_is_preferred_main(const struct sw_process_head *one, const struct sw_process_head *other);

/* A service that is restarted into one directory leaves several roots. Whether `one` is a root, and later
 * than `other`, which may be NULL. */
bool sw_is_later_root(const struct sw_process_head *one, const struct sw_process_head *other);
