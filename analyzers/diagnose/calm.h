/* The calm before an incident, as far as its samples are on record. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

struct sw_calm {
    double ns; /* its length; 0 if the program had only just started */
    struct sw_profile profile;
};

/* The samples of up to a minute before `until_ns`, without the last interval if enough is left; only of one
 * thread, unless `tid` is 0. Free the profile. */
struct sw_calm sw_calm_read(struct sw_diagnosis *diagnosis, enum sw_event event, uint64_t until_ns,
                            uint32_t tid);

/* Adds before.folded and change.svg, if there was a calm. It scales the calm's profile to `incident_ns`,
 * the time that the diagnosis's profile covers. */
void sw_calm_write(struct sw_diagnosis *diagnosis, struct sw_calm *calm, double incident_ns);

/* Both, for an event that is not always sampled: it does nothing unless the calm has samples of it. */
void sw_calm_write_if_sampled(struct sw_diagnosis *diagnosis, enum sw_event event, uint64_t until_ns,
                              uint32_t tid, double incident_ns);
