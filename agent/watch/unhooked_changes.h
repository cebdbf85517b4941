/* Checks for what the program did behind the hooks' back. Context: watcher. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Once an interval. False if the watcher must end at once, and then a note says why. */
bool sw_watcher_may_stay(uint64_t threads);
