/* The time before an incident, as far as its samples are on record. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

/* The samples of up to a minute before `until_ns`, without the last interval if enough is left; only of one
 * thread, unless `tid` is 0. Its span is 0 if the program had only just started. */
struct sw_baseline sw_baseline_read(struct sw_diagnosis *diagnosis, enum sw_event event, uint64_t until_ns,
                                    uint32_t tid);

bool sw_sample_is_blamed(struct sw_diagnosis *diagnosis, const struct sw_sample_row *sample);

/* When the blamed function became busy, and so the calm ended. On a crowded machine that is well before the
 * rate crossed its threshold. `incident_ns` is the time that the diagnosis's profile covers. */
uint64_t sw_blamed_onset(struct sw_diagnosis *diagnosis, enum sw_event event, double incident_ns);

/* Takes over the baseline, and makes it the diagnosis's `before` if there is something to compare.
 * `incident_ns` is the time that the diagnosis's profile covers. */
void sw_add_baseline(struct sw_diagnosis *diagnosis, struct sw_baseline baseline, double incident_ns);

/* Reads and adds the baseline of an event that is not always sampled, if it has samples. */
void sw_add_baseline_if_sampled(struct sw_diagnosis *diagnosis, enum sw_event event, uint64_t until_ns,
                                uint32_t tid, double incident_ns);
