/* A leak's resident memory, part by part, and the time left to the limit. Context: tool. */
#pragma once
#include "analyzers/blame/heap_series.h"
#include "analyzers/diagnose/diagnosis.h"

/* Whether this is more than the last snapshot found resident. */
bool sw_exceeds_resident(const struct sw_heap_series *series, double bytes);

/* Adds the part that grows, and the limit. The summary gains the time left and, if nothing is blamed, that
 * part. `blamed` is the pace of the blamed function, or all zeros. */
void sw_add_resident_facts(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                           const struct sw_heap_pace *blamed);
/* Adds the table of parts, and advice if the allocator keeps much. */
void sw_add_resident_parts(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series);
