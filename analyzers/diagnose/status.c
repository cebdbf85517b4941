#include "analyzers/diagnose/status.h"

#include "analyzers/read/recording.h"

enum sw_incident_status sw_incident_status(const struct sw_incident *incident)
{
    if (incident->phase == SW_PHASE_LEVELLED_OFF)
        return SW_STATUS_LEVELLED_OFF;
    return incident->phase == SW_PHASE_ENDED ? SW_STATUS_ENDED : SW_STATUS_ONGOING;
}

const char *sw_status_name(enum sw_incident_status status)
{
    static const char *const names[] = {"ongoing", "ended", "levelled-off"};
    return names[status];
}

const char *sw_status_text(enum sw_incident_status status, bool process_ended)
{
    return status == SW_STATUS_ONGOING && process_ended ? "until the end" : sw_status_name(status);
}

bool sw_process_ended(const struct sw_recording *recording)
{
    return recording->ending != SW_ENDING_RUNNING && recording->ending != SW_ENDING_AGENT_OFF &&
           recording->ending != SW_ENDING_DETACHED;
}
