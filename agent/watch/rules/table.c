/* The rule of each kind of incident. */
#include "agent/watch/cases/cases.h"

static void begin(void)
{
#define RULE(id, name, ...) &sw_rule_##name,
    static const struct sw_rule *const rules[SW_INCIDENT_COUNT] = {SW_INCIDENTS(RULE)};
    sw_cases_begin(rules);
}

const struct sw_feature sw_feature_rules = {.begin = begin,
                                            .work = sw_cases_run_due,
                                            .look = sw_cases_look,
                                            .interval = sw_cases_judge,
                                            .end = sw_cases_finish};
