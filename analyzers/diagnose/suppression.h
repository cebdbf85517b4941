/* Known problems that the user does not want to hear of. Context: tool. */
#pragma once
#include "analyzers/profile/trace.h"

/* Whether a pattern matches the function, source file or module of any frame. `patterns` are globs,
 * separated by commas or blanks, or NULL. */
bool sw_patterns_match(const char *patterns, const struct sw_trace *trace);

/* Sets `capture` to the incident as of its latest capture that matters without the suppressed stacks.
 * Returns false if there is none. */
bool sw_find_unsuppressed(struct sw_symbols *symbols, const struct sw_recording *recording,
                          const struct sw_incident *incident, const char *patterns,
                          struct sw_incident *capture);
