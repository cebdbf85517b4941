/* Makes the cooldown one for each cause. A rule adds what it sees to the case's evidence, both for a report
 * and, cheaply, while it cools down. Evidence that fits no known cause lets a new incident open, and the
 * incident before it stays ongoing for as long as its own cause is seen. Context: watcher. */
#pragma once
#include "agent/watch/cases/cases.h"
#include "analyzers/detect/cause.h"

/* What has been seen since it was last cleared. A report keeps it as the incident's cause. */
struct sw_cause *sw_case_evidence(struct sw_case *self);
/* Returns the evidence, emptied. */
struct sw_cause *sw_case_clear_evidence(struct sw_case *self);
/* Makes the evidence one thing that is known exactly. */
void sw_case_weigh_key(struct sw_case *self, uint64_t key);

/* What sets the evidence apart from every cause that is cooling down, or 0. `value` is what the rule
 * measured meanwhile. */
uint64_t sw_case_new_key(struct sw_case *self, double value, uint64_t preferred);

/* Ends the incidents whose causes the evidence no longer shows, as long as another goes on. */
void sw_case_review_causes(struct sw_case *self);

/* As sw_case_may_open, for a rule that has its evidence before it opens. `expected` is what the incident
 * would be. */
bool sw_case_may_open_for_evidence(struct sw_case *self, enum sw_notice expected);

/* Before sw_case_open: within the cooldown, evidence of a known cause makes its incident ongoing again. */
void sw_case_resume_known_cause(struct sw_case *self);

/* The functions below are for cases.c. */

/* Whether a new incident may open although the case is cooling down. */
bool sw_known_causes_admit(const struct sw_case *self);
void sw_known_causes_open(struct sw_case *self);
void sw_known_causes_report(struct sw_case *self);
void sw_known_causes_drop(struct sw_case *self);
void sw_known_causes_classify(struct sw_case *self, enum sw_notice notice);
void sw_known_causes_close(struct sw_case *self, enum sw_incident_phase phase);
