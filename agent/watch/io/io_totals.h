/* Writes the IO_TARGETS record. Context: watcher. */
#pragma once
#include "agent/core/base/base.h"

void sw_io_totals_begin(void);

/* Once an interval, and at the end. Writes ever more rarely, and only after a change. */
void sw_io_totals_update(uint64_t io_calls, bool last);
