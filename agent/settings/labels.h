/* The user's labels for Prometheus, written as env=prod,zone=a.
 * Context: hook. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Neither part ends in a NUL. */
struct sw_label {
    const char *name, *value;
    size_t name_length, value_length;
};

/* Reads the label at the cursor and moves past it; false at the end. Blanks around a name or a value are left
 * out, and so are double quotes around a value, which may then hold commas. */
bool sw_label_next(const char **cursor, struct sw_label *label);

/* NULL if every name is one that Prometheus allows, is not reserved and stands once, and every value is
 * printable UTF-8. Otherwise what is wrong, with the label at fault in `culprit`. A value may still hold a
 * backslash or a double quote. Text from another process must pass this before it is used. */
const char *sw_labels_fault(const char *text, struct sw_label *culprit);
