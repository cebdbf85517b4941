/* What blocked threads read from or write to. Context: watcher. */
#pragma once
#include "agent/abi/records.h"

/* Writes WAIT_TARGETS for those of the threads that are in such a call now. */
void sw_wait_targets_write(uint32_t incident, const struct sw_thread_state_row *threads, size_t count);
