/* Context: tool. */
#pragma once
#include "analyzers/read/symbols.h"

/* Whether the incident is about a thread that, by its machine code, has left its event loop for good. Stacks
 * alone cannot tell a loop's handler from what its caller does once the loop is over. */
bool sw_loop_was_left(struct sw_symbols *symbols, const struct sw_recording *recording,
                      const struct sw_incident *incident);
