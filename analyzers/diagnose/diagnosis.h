/* From one incident's evidence to the files of its report. Context: tool.
 *
 * A kind, in kinds/NAME.c, weighs stacks into `profile`, sets `title` and `summary`, and writes the middle of
 * report.txt to `body`. The rest is common: the first line, report.json, stacks.folded and flame.svg. */
#pragma once
#include "agent/abi/incidents.h"
#include "analyzers/base/output.h"
#include "analyzers/base/text.h"
#include "analyzers/blame/blame.h"
#include "analyzers/report/reporter.h"

struct sw_diagnosis {
    const struct sw_recording *recording;
    const struct sw_incident *incident;
    struct sw_tracer tracer;

    struct sw_profile profile;
    struct sw_blame blame;
    const char *title; /* "CPU SPIKE" */
    char *summary;     /* one raw sentence that names the blamed function; freed for the kind */
    char *headline;    /* the same, if the first line should say something else */
    FILE *body;        /* write it with sw_text_line */
    json_t *details;   /* members for report.json; without "culprits", the top stacks become those */
    struct sw_bundle *files;
    const json_t
        *ties; /* NULL, or {caused_by, causes, sent}: folder names of incidents, the last by signal */
};

#define SW_DECLARE_KIND(id, name, ...) void sw_diagnose_##name(struct sw_diagnosis *diagnosis);
SW_INCIDENTS(SW_DECLARE_KIND)

/* Appends {value, unit, share, stack} to the culprits and returns it, for the kind to add to. */
json_t *sw_add_culprit(struct sw_diagnosis *diagnosis, const struct sw_trace *trace, double value);

struct sw_report {
    struct sw_bundle files;
    json_t *json;            /* what report.json holds */
    struct sw_tracer tracer; /* still refers to the patterns that it was made with */
    struct sw_profile profile;
    struct sw_blame blame;
};

/* The incident's kind must be one that this build knows. */
struct sw_report sw_diagnose(struct sw_symbols *symbols, const struct sw_recording *recording,
                             const struct sw_incident *incident);
/* The same without the stacks that match `patterns`, of which some must be left, and with `ties`. */
struct sw_report sw_diagnose_without(struct sw_symbols *symbols, const struct sw_recording *recording,
                                     const struct sw_incident *incident, const char *patterns,
                                     const json_t *ties);
/* The part of the problem whose stacks match none of `patterns`; 1 if it has no stacks. */
double sw_share_unsuppressed(struct sw_symbols *symbols, const struct sw_recording *recording,
                             const struct sw_incident *incident, const char *patterns);
void sw_report_free(struct sw_report *report);

enum sw_incident_status sw_incident_status(const struct sw_incident *incident);
/* "ongoing", "ended" or "levelled-off". */
const char *sw_status_name(enum sw_incident_status status);
