/* The file that the records go to. Context: watcher. */
#pragma once
#include "agent/core/base/base.h"

/* In the watcher's own table of descriptors; or negative. */
extern int sw_recording_fd;

/* For a new process. */
void sw_recording_reset(void);

/* From now on the process has a recording, as soon as it can be opened. */
void sw_recording_want(void);
bool sw_recording_wanted(void);

/* All of the bytes or none. */
bool sw_recording_append(const void *bytes, size_t size);

/* Trims the file if it is past its share of max_disk, and says whether it did. */
bool sw_recording_keep_small(void);
uint64_t sw_recording_trimmed(void);

/* CALLS records have a share of max_disk, for the whole run. A recording that holds much of it makes room by
 * dropping its own oldest. Context: hook, for the first. */
bool sw_recording_calls_fit(uint64_t bytes);
bool sw_recording_has_room_for_calls(void);
void sw_recording_count_calls(uint64_t bytes);
