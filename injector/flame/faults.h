/* Reports the lines of one input that cannot be read: the first in full, and the rest by number. Context:
 * tool. */
#pragma once
#include <stddef.h>

/* Set `input` and zero the rest to begin. */
struct sw_fault_log {
    const char *input;
    size_t count;
    size_t first, last; /* a run of lines that is not yet in `list`, or 0 */
    char list[256];     /* numbers that are not yet said */
};

/* An on_fault for struct sw_import, whose context is the log. */
void sw_fault_log_add(void *context, size_t line, const char *cause, const char *text);
void sw_fault_log_finish(struct sw_fault_log *log);
