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

/* json.c. New references to what report.json holds, and to its member "blame". */
json_t *sw_diagnosis_json(const struct sw_diagnosis *diagnosis);
json_t *sw_blame_json(const struct sw_blame *blame);

/* files.c */
void sw_diagnosis_add_files(struct sw_bundle *files, const struct sw_diagnosis *diagnosis);
