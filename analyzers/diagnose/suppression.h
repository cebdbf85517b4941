/* Known problems that the user does not want to hear of. Context: tool. */
#pragma once
#include "analyzers/profile/trace.h"

/* Sets `capture` to the incident as of its latest capture that matters without the suppressed stacks.
 * Returns false if there is none. */
bool sw_find_unsuppressed(struct sw_symbols *symbols, const struct sw_recording *recording,
                          const struct sw_incident *incident, const char *patterns,
                          struct sw_incident *capture);
