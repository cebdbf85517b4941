/* The tool's own lines on standard error, and its own exit statuses.
 * Context: tool. */
#pragma once
#include "analyzers/base/error.h"

enum { SW_EXIT_INCIDENT = 86, SW_EXIT_USAGE = 125, SW_EXIT_CANNOT_RUN = 126, SW_EXIT_NOT_FOUND = 127 };

/* Writes "selfwatch: " and one line that is safe for a terminal, whatever the arguments hold. */
void sw_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Says the line, and returns SW_EXIT_USAGE. */
int sw_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Says each sentence of the error on a line of its own. */
void sw_say_error(const struct sw_error *error);
/* Says the error, and returns SW_EXIT_USAGE. */
int sw_refuse_error(const struct sw_error *error);
/* For a line that is already safe. */
void sw_say_verbatim(const char *line);
