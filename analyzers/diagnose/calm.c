#include "analyzers/diagnose/calm.h"

#include <stdlib.h>

#include "analyzers/diagnose/requests.h"

#define MAX_CALM_NS 60000000000ULL
#define MIN_CALM_NS 500000000ULL

struct sw_calm sw_calm_read(struct sw_diagnosis *diagnosis, enum sw_event event, uint64_t until_ns,
                            uint32_t tid)
{
    const struct sw_recording *recording = diagnosis->recording;
    struct sw_calm calm = {0};
    uint64_t from_ns = until_ns > MAX_CALM_NS ? until_ns - MAX_CALM_NS : 0;
    if (from_ns < recording->process.started_ns)
        from_ns = recording->process.started_ns;
    if (until_ns < from_ns || until_ns - from_ns < MIN_CALM_NS)
        return calm;
    /* Trouble mostly starts partway through the interval before the first one that shows it. Even a little of
     * it would outweigh a quiet calm. */
    if (until_ns - from_ns - MIN_CALM_NS >= recording->process.head.interval_ns)
        until_ns -= recording->process.head.interval_ns;
    calm.ns = (double)(until_ns - from_ns);
    if (!tid) {
        sw_profile_add_samples(&calm.profile, &diagnosis->tracer, recording, event, from_ns, until_ns - 1);
        return calm;
    }
    SW_EACH(sample, &recording->samples[event])
        if (sample->tid == tid && sample->time_ns >= from_ns && sample->time_ns < until_ns)
            sw_profile_add_in_thread(&calm.profile, sw_trace_of(&diagnosis->tracer, recording, sample->stack),
                                     (double)sample->weight, recording, tid);
    return calm;
}

void sw_calm_write(struct sw_diagnosis *diagnosis, struct sw_calm *calm, double incident_ns)
{
    if (calm->ns == 0 || !(diagnosis->profile.total > 0))
        return;
    const struct sw_process *process = &diagnosis->recording->process;
    sw_profile_scale(&calm->profile, incident_ns / calm->ns);
    char *title = sw_format("%s in %s (pid %u), against the calm before it", diagnosis->title,
                            process->program, process->head.pid);
    char *subtitle = sw_format("Before: %s of calm, scaled to the incident's %s. Colours compare shares of "
                               "each side's total, which are estimates.",
                               sw_format_duration(calm->ns).text, sw_format_duration(incident_ns).text);
    sw_profile_write_folded(sw_bundle_add(diagnosis->files, "before.folded"), &calm->profile);
    sw_profile_write_change(
        sw_bundle_add(diagnosis->files, "change.svg"), &calm->profile, &diagnosis->profile,
        (struct sw_flame){
            .title = title, .subtitle = subtitle, .before_label = "the calm", .after_label = "the incident"});
    free(subtitle);
    free(title);
}

void sw_calm_write_if_sampled(struct sw_diagnosis *diagnosis, enum sw_event event, uint64_t until_ns,
                              uint32_t tid, double incident_ns)
{
    if (sw_sampled_only_on_request(diagnosis->recording, event))
        return;
    struct sw_calm calm = sw_calm_read(diagnosis, event, until_ns, tid);
    if (calm.profile.total > 0)
        sw_calm_write(diagnosis, &calm, incident_ns);
    sw_profile_free(&calm.profile);
}
