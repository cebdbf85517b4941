/* Gathers evidence of the cause for the rules that watch a rate, from what is always at hand: CPU samples,
 * heap samples and the locks that threads wait for. It costs nothing until a rule has tripped.
 * Context: watcher. */
#pragma once
#include "agent/watch/cases/cases.h"

void sw_rate_causes_begin(void);

/* At every look, and as a capture begins and ends. Other kinds are left alone. */
void sw_rate_causes_look(struct sw_case *self, uint64_t now);
void sw_rate_causes_open(struct sw_case *self);
void sw_rate_causes_report(struct sw_case *self);
