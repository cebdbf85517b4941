/* Whether an incident's problem goes on. Context: tool. */
#pragma once

struct sw_incident;

#include "analyzers/report/reporter.h"

enum sw_incident_status sw_incident_status(const struct sw_incident *incident);
/* "ongoing", "ended" or "levelled-off". */
const char *sw_status_name(enum sw_incident_status status);
