/* Which incidents of one process are the same problem. Context: tool. */
#pragma once
#include "analyzers/read/recording.h"

/* Whether `cause` is what held up the thread of `effect`, at the same time. */
bool sw_incident_causes(const struct sw_recording *recording, const struct sw_incident *cause,
                        const struct sw_incident *effect);
