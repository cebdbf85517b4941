/* Publishes to the program what only the watcher knows of its counters. Context: watcher. */
#pragma once
#include "agent/watch/totals/counters.h"

/* `before` is NULL unless `now` ends an interval, which the meters have been read for too. */
void sw_published_update(const struct sw_reading *before, const struct sw_reading *now);
