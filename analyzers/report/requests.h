/* Captures that were asked for. Context: tool. */
#pragma once
#include "analyzers/report/diagnosis.h"

/* Whether the recording's samples of this event cover only such captures, and so say nothing of the whole
 * run. */
bool sw_sampled_only_on_request(const struct sw_recording *recording, enum sw_event event);

void sw_diagnose_thread_dump(struct sw_diagnosis *diagnosis);
