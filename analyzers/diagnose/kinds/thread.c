/* Threads that pile up, or that ended and were never joined: which stacks created them. */
#include "analyzers/diagnose/pile.h"

void sw_diagnose_thread(struct sw_diagnosis *diagnosis)
{
    static const struct sw_pile_wording wording = {
        .title = "THREAD LEAK",
        .things = "threads",
        .made = "created",
        .remain = "are still running",
        .label_key = "name",
        .label_lead = "named",
        .why_unknown = "the main thread, or started by a call that selfwatch does not see",
    };
    sw_diagnose_pile(diagnosis, &wording);
}
