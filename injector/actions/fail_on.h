/* The commands' side of --fail-on.
 * Context: tool. */
#pragma once
#include "agent/settings/settings.h"
#include "analyzers/base/error.h"
#include "analyzers/report/gate.h"

/* Warns of each named kind that is not enabled, and fails if none is. */
bool sw_gate_is_sound(const struct sw_settings *settings, struct sw_error *error);

int sw_gate_status(enum sw_verdict verdict);
