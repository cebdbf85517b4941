/* Tells whether a high rate of CPU use, allocation or waiting is a problem or a notice. Context: watcher. */
#pragma once
#include "agent/watch/cases/cases.h"
#include "analyzers/detect/sustained.h"

/* Once an interval, after its rate has been added to `history`. A notice may become a problem, and a problem
 * stays one. `threshold_setting` is the index of the kind's threshold among the settings. */
void sw_workload_review(struct sw_case *self, int threshold_setting, const struct sw_sustained *history);

/* sw_case_open, with the severity that the last review found. */
void sw_workload_open(struct sw_case *self, unsigned counter, const struct sw_sustained *history);

/* Whether the process has worked flat out since it began, and so has never had a calm. */
bool sw_process_is_batch_job(void);
