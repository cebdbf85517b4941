/* Whether an incident's problem goes on. Context: tool. */
#pragma once

struct sw_incident;

enum sw_incident_status { SW_STATUS_ONGOING, SW_STATUS_ENDED, SW_STATUS_LEVELLED_OFF };

enum sw_incident_status sw_incident_status(const struct sw_incident *incident);
/* "ongoing", "ended" or "levelled-off". */
const char *sw_status_name(enum sw_incident_status status);
