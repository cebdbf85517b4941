/* Threads that accumulate, or that ended and were never joined: which stacks created them. */
#include "analyzers/diagnose/resource_leak.h"

void sw_diagnose_thread(struct sw_diagnosis *diagnosis)
{
    static const struct sw_resource_wording wording = {
        .title = "THREAD LEAK",
        .things = "threads",
        .thing = "thread",
        .made = "created",
        .remain = "still running",
        .label_key = "name",
        .label_lead = "named",
        .why_unknown = "the main thread, or started by a call that selfwatch does not see",
    };
    sw_diagnose_resource_leak(diagnosis, &wording);
}
