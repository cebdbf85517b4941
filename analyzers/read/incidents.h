/* Gathers each incident's evidence as records arrive. Private to the recording model. Context: tool. */
#pragma once
#include "analyzers/read/recording.h"

struct sw_incident_draft {
    sw_evidence_list pending; /* not yet followed by a capture */
    size_t incident;          /* its index in the recording plus one, or 0 until it is captured */
};

struct sw_gatherer {
    SW_ARRAY(struct sw_incident_draft) drafts;
    struct sw_map by_number;
    uint64_t bytes; /* of evidence held */
};

/* Replaces `evidence`, which may be all zeros, with a copy of the record. */
void sw_evidence_replace(struct sw_gatherer *gatherer, struct sw_evidence *evidence,
                         const struct sw_record *record);

/* Takes a record that is tagged with an incident's number. */
void sw_gatherer_take(struct sw_gatherer *gatherer, struct sw_recording *recording,
                      const struct sw_record *record);

/* Also frees the recording's incidents and heap snapshot. */
void sw_gatherer_free(struct sw_gatherer *gatherer, struct sw_recording *recording);
