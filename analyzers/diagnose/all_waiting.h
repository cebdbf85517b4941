/* The stall in which every thread waits with no timeout. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

/* False, and does nothing, if the incident is another sort of stall. */
bool sw_diagnose_all_waiting(struct sw_diagnosis *diagnosis);
