/* Pieces of HTML. Context: tool. */
#pragma once
#include "analyzers/base/json.h"
#include "analyzers/base/text.h"

/* `markup` is trusted, and each %s in it takes an untrusted string, which stays text. */
void sw_html(FILE *out, const char *markup, ...) __attribute__((format(printf, 2, 3)));

/* Copies a template, and calls `fill` in place of each {{slot}}. */
typedef void sw_html_filler(FILE *out, const char *slot, const void *context);
void sw_html_fill(FILE *out, const char *template, sw_html_filler *fill, const void *context);

/* A script element that holds `value` as data. Takes over the value; free the result. */
char *sw_html_data(const char *class_name, json_t *value);
