/* Samples added up by stack, label and thread, so that the costly steps that follow run once for each sum.
 * Context: tool. All zeros is an empty one. */
#pragma once
#include "analyzers/read/recording.h"

struct sw_sample_sums {
    sw_sample_list rows; /* each is its first sample, with the weight of them all */
    struct sw_map thread_numbers, places;
};

void sw_sample_sums_add(struct sw_sample_sums *sums, const struct sw_sample_row *sample);
void sw_sample_sums_free(struct sw_sample_sums *sums);
