/* The reason that a process gave as it aborted. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

/* Adds the reason to the details, and returns it as the cause of the signal, to free: 'a Rust panic, "no
 * disk"'. NULL if none was recorded. `trace` is the faulting stack. */
char *sw_explain_last_words(struct sw_diagnosis *diagnosis, const struct sw_trace *trace);
