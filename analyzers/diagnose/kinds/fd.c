/* Descriptors that accumulate: which stacks opened them, and what they point at. */
#include "analyzers/diagnose/resource_leak.h"

void sw_diagnose_fd(struct sw_diagnosis *diagnosis)
{
    static const struct sw_resource_wording wording = {
        .title = "DESCRIPTOR LEAK",
        .things = "descriptors",
        .thing = "descriptor",
        .made = "opened",
        .remain = "still open",
        .label_key = "target",
        .label_lead = "on",
        .why_unknown = "inherited, or opened by a call that selfwatch does not see",
    };
    sw_diagnose_resource_leak(diagnosis, &wording);
}
