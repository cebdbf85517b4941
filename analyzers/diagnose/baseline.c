#include "analyzers/diagnose/baseline.h"

#include <sys/param.h>

#include "analyzers/profile/whole_run.h"

#define MAX_BASELINE_NS 60000000000ULL
/* A shorter baseline has too few samples to compare with. */
#define MIN_BASELINE_NS 500000000ULL
/* A function is busy from this share of its rate in the incident. */
#define ONSET_SHARE 0.1
#define ONSET_STEP_NS 50000000ULL
#define ONSET_STEPS (MAX_BASELINE_NS / ONSET_STEP_NS)

struct sw_baseline sw_baseline_read(struct sw_diagnosis *diagnosis, enum sw_event event, uint64_t until_ns,
                                    uint32_t tid)
{
    const struct sw_recording *recording = diagnosis->recording;
    struct sw_baseline baseline = {0};
    uint64_t from_ns = until_ns > MAX_BASELINE_NS ? until_ns - MAX_BASELINE_NS : 0;
    if (from_ns < recording->process.started_ns)
        from_ns = recording->process.started_ns;
    if (until_ns < from_ns || until_ns - from_ns < MIN_BASELINE_NS)
        return baseline;
    /* A problem usually starts during the interval before the first one that shows it. Even a little of the
     * problem would outweigh a quiet baseline. */
    if (until_ns - from_ns - MIN_BASELINE_NS >= recording->process.head.interval_ns)
        until_ns -= recording->process.head.interval_ns;
    baseline.ns = (double)(until_ns - from_ns);
    if (!tid) {
        sw_profile_add_samples(&baseline.profile, &diagnosis->tracer, recording, event, from_ns,
                               until_ns - 1);
        return baseline;
    }
    SW_EACH(sample, &recording->samples[event])
        if (sample->tid == tid && sample->time_ns >= from_ns && sample->time_ns < until_ns)
            sw_profile_add_in_thread(&baseline.profile, sw_diagnosis_trace(diagnosis, sample->stack),
                                     (double)sample->weight, recording, tid);
    return baseline;
}

bool sw_sample_is_blamed(struct sw_diagnosis *diagnosis, const struct sw_sample_row *sample)
{
    const struct sw_trace *trace = sw_diagnosis_trace(diagnosis, sample->stack);
    return diagnosis->blame.function && sw_trace_find(trace, diagnosis->blame.function) < trace->depth;
}

/* The onset is where the sum of the function's excess, taken backwards from the incident, is greatest. */
uint64_t sw_blamed_onset(struct sw_diagnosis *diagnosis, enum sw_event event, double incident_ns)
{
    uint64_t began_ns = diagnosis->incident->head.began_ns,
             started_ns = diagnosis->recording->process.started_ns;
    if (!diagnosis->blame.function || began_ns < started_ns)
        return began_ns;
    double weights[ONSET_STEPS] = {0};
    SW_EACH(sample, &diagnosis->recording->samples[event])
        if (sample->time_ns < began_ns && began_ns - sample->time_ns < MAX_BASELINE_NS &&
            sw_sample_is_blamed(diagnosis, sample))
            weights[(began_ns - sample->time_ns) / ONSET_STEP_NS] += (double)sample->weight;
    double usual =
        ONSET_SHARE * sw_profile_under(&diagnosis->profile, diagnosis->blame.function) / incident_ns;
    uint64_t known_ns = MIN(began_ns - started_ns, MAX_BASELINE_NS), lead_ns = 0;
    double excess = 0, greatest = 0;
    for (uint64_t step = 0; step < known_ns / ONSET_STEP_NS; step++) {
        excess += weights[step] - usual * ONSET_STEP_NS;
        if (excess > greatest) {
            greatest = excess;
            lead_ns = (step + 1) * ONSET_STEP_NS;
        }
    }
    /* A function that was busy all along has no onset. */
    return known_ns - lead_ns < MIN_BASELINE_NS ? began_ns : began_ns - lead_ns;
}

void sw_add_baseline(struct sw_diagnosis *diagnosis, struct sw_baseline baseline, double incident_ns)
{
    if (baseline.ns == 0 || !(diagnosis->profile.total > 0)) {
        sw_profile_free(&baseline.profile);
        return;
    }
    sw_profile_scale(&baseline.profile, incident_ns / baseline.ns);
    baseline.scaled_ns = incident_ns;
    diagnosis->before = baseline;
}

void sw_add_baseline_if_sampled(struct sw_diagnosis *diagnosis, enum sw_event event, uint64_t until_ns,
                                uint32_t tid, double incident_ns)
{
    if (sw_sampled_only_on_request(diagnosis->recording, event))
        return;
    struct sw_baseline baseline = sw_baseline_read(diagnosis, event, until_ns, tid);
    if (baseline.profile.total > 0)
        sw_add_baseline(diagnosis, baseline, incident_ns);
    else
        sw_profile_free(&baseline.profile);
}
