/* Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

/* If a thread got nothing done, says so in the summary, a fact and the member "spin". */
void sw_add_spin(struct sw_diagnosis *diagnosis);
