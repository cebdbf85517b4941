/* Tells the program's callbacks what becomes of each case. Context: watcher. */
#pragma once
#include "agent/api/selfwatch.h"
#include "agent/watch/cases/cases.h"

/* Skips a second trip, and the drop of a case that was confirmed. A second confirmation is passed on as an
 * update. */
void sw_notify_callbacks(struct sw_case *self, enum selfwatch_phase phase);
/* A notice that was reported has become a problem. */
void sw_notify_of_promotion(struct sw_case *self);
