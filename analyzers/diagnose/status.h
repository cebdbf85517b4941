/* Whether an incident's problem goes on. Context: tool. */
#pragma once
#include <stdbool.h>

struct sw_incident;
struct sw_recording;

enum sw_incident_status { SW_STATUS_ONGOING, SW_STATUS_ENDED, SW_STATUS_LEVELLED_OFF };

enum sw_incident_status sw_incident_status(const struct sw_incident *incident);
/* "ongoing", "ended" or "levelled-off". */
const char *sw_status_name(enum sw_incident_status status);
/* The status for people to read: nothing is "ongoing" in a process that has ended. */
const char *sw_status_text(enum sw_incident_status status, bool process_ended);
/* Whether the recorded program is gone. One that went on unwatched is not. */
bool sw_process_ended(const struct sw_recording *recording);
