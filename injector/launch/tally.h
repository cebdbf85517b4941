/* The launcher's side of the tally in agent/abi/run.h.
 * Context: tool. The watched processes write the file, so its counts are copied before they are used. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "agent/abi/run.h"

/* Returns the new tally's descriptor, or -1 if shared memory is missing or full; the other functions accept
 * -1. */
int sw_tally_create(const char *run_id);
bool sw_tally_read(int tally, struct sw_tally *copy);
/* NULL if the tally has no kill log. The mapping lasts as long as the process. */
const struct sw_kill_log *sw_tally_map_kills(int tally);
void sw_tally_remove(const char *run_id);

/* Removes the rings and tallies that nobody holds any more, as after a kill. */
void sw_sweep_shared_memory(void);

/* Removes the rings that nobody holds, and that of a process known to have ended. */
void sw_remove_ring_of(pid_t ended);
