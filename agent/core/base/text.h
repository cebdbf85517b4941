/* Text without allocation or locale. Context: hook. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* snprintf that says whether everything fitted. Use no floating point, which may allocate. */
bool sw_put_text(char *out, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Reads digits in base 10 or 16 (with or without 0x), after any blanks, and moves past them. */
uint64_t sw_take_number(const char **text, unsigned base);

/* The number that follows `label` in `text`, or `otherwise`. */
uint64_t sw_number_after(const char *text, const char *label, uint64_t otherwise);

/* `name` with only the characters that are safe in a file name. */
void sw_file_name_of(char *out, size_t size, const char *name);

/* Reads a small file whole and ends it with a NUL. Returns its length, or -errno with `out` empty. */
long sw_read_text(int directory, const char *path, char *out, size_t size);

/* Hands each line, without its newline, to `visit` until that returns false. One longer than `room` is cut.
 * False if the file cannot be opened. */
bool sw_read_lines(int directory, const char *path, char *room, size_t size,
                   bool (*visit)(char *line, void *context), void *context);

/* For a negative result of SW_SYSCALL. */
const char *sw_error_text(long result);

/* Copies a name that the program gave, cut to fit and with '?' for control characters. NULL is empty.
 * Context: signal. */
void sw_copy_printable(char *out, size_t size, const char *name);
