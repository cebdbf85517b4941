/* Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

/* If the CPU samples from `from_ns` to the end of the capture explain much less than the CPU time used, says
 * so in the summary and in the member "sampled_share". */
void sw_add_unsampled(struct sw_diagnosis *diagnosis, uint64_t from_ns);
