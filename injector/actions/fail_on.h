/* The commands' side of --fail-on.
 * Context: tool. */
#pragma once
#include "agent/settings/settings.h"
#include "analyzers/report/gate.h"

/* Says why, and returns false, if none of the kinds is looked for. Of fewer, it warns. */
bool sw_gate_is_sound(const struct sw_settings *settings);

int sw_gate_status(enum sw_verdict verdict);
