/* The times that threads spent between the --begin and --end functions. Context: tool. */
#pragma once
#include "analyzers/read/recording.h"

/* For the reader: call after adding and before asking. */
void sw_regions_sort(struct sw_recording *recording);

/* Whether the sample belongs in the run's profile. All do, in a recording made without the pair. */
bool sw_regions_hold(const struct sw_recording *recording, const struct sw_sample_row *sample);
