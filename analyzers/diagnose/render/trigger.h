/* What tripped an incident's rule, in words. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

/* "CPU use was 99% of a core; the rule's threshold is 80%", to free. NULL if no counter tripped the rule. */
char *sw_trigger_text(const struct sw_diagnosis *diagnosis);
