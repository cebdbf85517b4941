/* A diagnosis as text, as JSON, and as the files of its folder. Context: tool. */
#pragma once
#include "analyzers/base/output.h"
#include "analyzers/diagnose/diagnosis.h"

struct sw_report_line {
    char *text;      /* safe in the plain style; empty between sections */
    bool is_heading; /* of the rows that follow */
};
typedef SW_ARRAY(struct sw_report_line) sw_report_lines;

/* text.c. The layout of all that follows the subject and the headline, which report.txt and the page share.
 */
sw_report_lines sw_diagnosis_lines(const struct sw_diagnosis *diagnosis);
void sw_report_lines_free(sw_report_lines *lines);
/* report.txt */
void sw_diagnosis_write_text(FILE *out, const struct sw_diagnosis *diagnosis);

/* json.c. What report.json holds, as a new reference. */
json_t *sw_diagnosis_json(const struct sw_diagnosis *diagnosis);
/* Adds to `object` those of the members in `keys`, which ends in NULL, that the diagnosis has. */
void sw_diagnosis_add_members(json_t *object, const struct sw_diagnosis *diagnosis, const char *const *keys);

/* files.c */
void sw_diagnosis_add_files(struct sw_bundle *files, const struct sw_diagnosis *diagnosis);
