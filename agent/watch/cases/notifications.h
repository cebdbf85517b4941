/* Tells the program's callbacks what becomes of each case. Context: watcher. */
#pragma once
#include "agent/api/selfwatch.h"
#include "agent/watch/cases/cases.h"

/* Passes over what would be no news: a second trip, or the drop of what was confirmed. A second confirmation
 * is told as an update. */
void sw_notify_callbacks(struct sw_case *self, enum selfwatch_phase phase);
