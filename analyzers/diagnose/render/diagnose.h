/* From an incident's evidence to its diagnosis. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

/* The incident's kind must be one that this build knows. The stacks that match `patterns` are left out, and
 * some must remain. `signals_sent` gives, by the name of each signal of an action that the process may have
 * died of, the incident that it was sent for. Both may be NULL. The result refers to the other arguments. */
struct sw_diagnosis sw_diagnose(struct sw_symbols *symbols, const struct sw_recording *recording,
                                const struct sw_incident *incident, const char *patterns,
                                const json_t *signals_sent);

/* Sets `capture` to the incident as of its latest capture that matters without the suppressed stacks.
 * Returns false if there is none. */
bool sw_find_unsuppressed(struct sw_symbols *symbols, const struct sw_recording *recording,
                          const struct sw_incident *incident, const char *patterns,
                          struct sw_incident *capture);
