#include "analyzers/diagnose/unsampled.h"

#include "analyzers/profile/sampled_share.h"

void sw_add_unsampled(struct sw_diagnosis *diagnosis, uint64_t from_ns)
{
    double share;
    if (!(diagnosis->profile.total > 0) ||
        !sw_samples_fall_short(diagnosis->recording, from_ns, diagnosis->incident->head.captured_ns, &share))
        return;
    SW_AUTO_FREE char *before = diagnosis->summary;
    diagnosis->summary =
        sw_format("%s; but the samples explain only %s of the CPU time used, and shares are of "
                  "that part",
                  before, sw_format_percent(share).text);
    sw_json_set_number(diagnosis->details, "sampled_share", share);
}
