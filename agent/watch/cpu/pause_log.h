/* Totals and records the pauses of every cause. Context: watcher. */
#pragma once
#include "agent/abi/pauses.h"
#include "agent/core/base/base.h"

void sw_pause_log_add(struct sw_pause_row row);

/* Overlapping pauses are counted once. */
uint64_t sw_pause_log_total_ns(void);
uint64_t sw_pause_log_stopped_ns(void);
/* The part of the total for which sw_pause_is_loss holds. */
uint64_t sw_pause_log_lost_ns(void);

/* The three functions below are about the longest pauses since the last clearing. The first gives NULL if
 * there are none. */
const struct sw_pause_row *sw_pause_log_longest(void);
void sw_pause_log_write_longest(uint32_t incident);
void sw_pause_log_clear_longest(void);
