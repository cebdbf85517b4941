/* Holds the CPU samples against the CPU time that the kernel counted. Context: tool. */
#pragma once
#include "analyzers/read/recording.h"

/* Whether the samples between those times explain much less than the time used, by more than chance. If so,
 * `share` is the part that they explain. */
bool sw_samples_fall_short(const struct sw_recording *recording, uint64_t from_ns, uint64_t to_ns,
                           double *share);
