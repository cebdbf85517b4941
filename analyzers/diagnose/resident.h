/* A leak's resident memory, part by part, and the time left to the limit. Context: tool. */
#pragma once
#include "analyzers/blame/heap_series.h"
#include "analyzers/diagnose/diagnosis.h"

/* Adds the part that grows, and the limit. If nothing is blamed, the summary names that part. */
void sw_add_resident_facts(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series);
void sw_add_resident_parts(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series);
