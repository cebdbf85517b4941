/* Captures that were asked for. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

/* Diagnoses an incident that has a REQUEST, but sets no title. Weighs the samples from `from_ns` to the
 * capture's end. */
void sw_diagnose_capture(struct sw_diagnosis *diagnosis, uint64_t from_ns);

/* Weighs a wall capture that a rule chose, without the time of idle threads, which goes to `left_out_ns`. For
 * any other capture, or if too little would be left, it adds nothing and returns false. */
bool sw_weigh_busy_wall(struct sw_diagnosis *diagnosis, uint64_t from_ns, double *left_out_ns);

void sw_diagnose_thread_dump(struct sw_diagnosis *diagnosis);
