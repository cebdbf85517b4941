/* Labels as Prometheus's text format spells them. Context: tool. */
#pragma once
#include <stdio.h>

#include "agent/settings/labels.h"
#include "analyzers/base/memory.h"

/* Writes name="value". */
void sw_label_write(FILE *out, const char *name, const char *untrusted);

struct sw_user_label {
    char *name, *value;
};
typedef SW_ARRAY(struct sw_user_label) sw_user_labels;

/* By name. A process's own label beats the server's. Both texts must have been checked. */
sw_user_labels sw_user_labels_merge(const char *own, const char *common);
void sw_user_labels_free(sw_user_labels *labels);

/* program="NAME", unless that is NULL, and then those; for the caller to free. Equal sets give equal texts.
 */
char *sw_labels_of_program(const char *program, const char *own, const char *common);
