/* Makes a recording smaller, in place (agent/abi/recording.h). Context: watcher. */
#pragma once
#include <stdint.h>

/* Removes the oldest calls, then quiet records, and only when none is left incidents', until the file has
 * about `wanted` bytes. Updates *size, and returns how many records went. */
uint64_t sw_trim_recording(int fd, uint64_t *size, uint64_t wanted);

/* The same, but it removes only calls. */
uint64_t sw_trim_calls(int fd, uint64_t *size, uint64_t wanted);
