/* Where the time went that a rule found too long. In a server most threads only wait for work, and would take
 * the blame. */
#include <string.h>

#include "analyzers/diagnose/requests.h"

/* Work that fills less than this share of the capture does not explain it, so the waits are counted too. */
#define MIN_SHARE 0.1

enum focus { ON_WORK, ON_THREADS };

static bool waits_for_work(const struct sw_trace *trace)
{
    static const char *const waits[] = {
        "pthread_cond_", "pthread_join", "pthread_clockjoin", "sem_wait", "epoll_",  "poll",
        "ppoll",         "select",       "pselect",           "accept",   "sigwait", "sigtimedwait",
        "sigsuspend",    "pause"};
    for (size_t depth = 0, own = sw_trace_next_own(trace, 0); depth < own; depth++) {
        const char *name = trace->frames[depth].function->name;
        name += strspn(name, "_");
        for (size_t i = 0; i < SW_COUNT_OF(waits); i++)
            if (strncmp(name, waits[i], strlen(waits[i])) == 0)
                return true;
    }
    return false;
}

/* Returns the time that was left out. */
static double weigh(struct sw_diagnosis *diagnosis, uint64_t from_ns, const struct sw_map *bystanders,
                    enum focus focus)
{
    double left_out = 0;
    SW_EACH(sample, &diagnosis->recording->samples[SW_EVENT_WALL]) {
        if (sample->time_ns < from_ns || sample->time_ns > diagnosis->incident->head.captured_ns)
            continue;
        const struct sw_trace *trace =
            sw_map_get(bystanders, sample->tid)
                ? NULL
                : sw_trace_of_sample(&diagnosis->tracer, diagnosis->recording, sample);
        if (!trace || (focus == ON_WORK && waits_for_work(trace)))
            left_out += (double)sample->weight;
        else
            sw_weigh_thread(diagnosis, trace, (double)sample->weight, sample->tid);
    }
    return left_out;
}

bool sw_weigh_busy_wall(struct sw_diagnosis *diagnosis, uint64_t from_ns, double *left_out_ns)
{
    const struct sw_incident *incident = diagnosis->incident;
    const struct sw_evidence *rule = sw_incident_evidence(incident, SW_RECORD_RULE_TRIPPED, NULL);
    if (!rule || !(((const struct sw_rule_head *)rule->head)->flags & SW_RULE_AUTO))
        return false;
    struct sw_map bystanders = {0};
    const struct sw_evidence *threads = sw_incident_evidence(incident, SW_RECORD_THREAD_STATES, NULL);
    for (size_t i = 0; threads && i < threads->row_count; i++)
        *sw_map_at(&bystanders, ((const struct sw_thread_state_row *)threads->rows)[i].tid) = 1;
    struct sw_profile *profile = &diagnosis->profile;
    bool enough = false;
    for (enum focus focus = ON_WORK; focus <= ON_THREADS && !enough; focus++) {
        double left_out = weigh(diagnosis, from_ns, &bystanders, focus);
        enough = profile->total + profile->suppressed >=
                 MIN_SHARE * ((double)incident->head.captured_ns - (double)from_ns);
        if (!enough) {
            sw_profile_free(profile);
            *profile = (struct sw_profile){.unit = SW_UNIT_NS};
        } else if (left_out > 0) {
            *left_out_ns = left_out;
        }
    }
    sw_map_free(&bystanders);
    return enough;
}
