/* The signals that actions sent to a process, which explain a death that it did not cause. Context: tool. */
#pragma once
#include <stdint.h>

#include "analyzers/base/json.h"

/* After a recording's name: the file that keeps what was done about its incidents. */
#define SW_ACTIONS_SUFFIX ".actions"

/* {"SIGKILL": "001-deadlock"}: the signals that the process may have died of, and the incidents that they
 * were sent for. `actions` is that file's content, and `last_ns` the wall clock at the last record. */
json_t *sw_fatal_signals(json_t *actions, uint64_t last_ns);
