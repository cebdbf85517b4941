/* The tool's one way to report a failure. Context: tool.
 *
 * A function that can fail takes `error` last, and returns false or NULL after filling it in. It prints
 * nothing: the command decides whether the failure ends it, is a warning, or goes to a client. Only a
 * wrapper of system calls, which has no words to add, returns -errno as the kernel does. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define SW_ERROR_SIZE 8192 /* room for a path and the words around it */

struct sw_error {
    int number;               /* errno, or 0 if no system call failed */
    char text[SW_ERROR_SIZE]; /* one sentence without a full stop, in raw bytes */
    size_t size; /* of `text` and the sentences that sw_fail_more put after it, each with its NUL */
};

/* Both return false. `error` may be NULL, and the arguments may refer to its text. */
bool sw_fail(struct sw_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Appends ": " and the words for `number`, which may be errno or -errno. */
bool sw_fail_errno(struct sw_error *error, int number, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For a failure with several causes: adds a sentence to an error that is filled in or all zeros, as far as
 * there is room. Returns false. */
bool sw_fail_more(struct sw_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
