/* One step of acting on an incident, a command or a signal: its entry in report.json, and its words.
 * Context: tool. A step may have been read from a file, so nothing in it is trusted. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"
#include "analyzers/report/acting.h"

/* Steps that have yet to get their results. */
json_t *sw_command_step(uint32_t capture, uint64_t timeout_ns);
json_t *sw_signal_step(uint32_t capture, int signal);

void sw_command_step_end(json_t *step, const struct sw_command_result *result);
void sw_signal_step_end(json_t *step, const char *refusal);

bool sw_step_is_open(const json_t *step);
/* For an open step whose result will never come. */
void sw_step_give_up(json_t *step);

/* "failed with status 3 after 12 ms", with the last line of a failure's output if asked. Free it. */
char *sw_step_text(const json_t *step, bool with_last_words);

/* Adds a step to those that the diagnosis shows, and takes over the reference. */
void sw_diagnosis_add_step(struct sw_diagnosis *diagnosis, json_t *step);
