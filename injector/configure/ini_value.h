/* How a value is written in an ini file: quotes, escapes and the comment after it.
 * Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

/* Leaves only the value in `text`. In free text, # and ; start a comment only after a blank.
 * Returns NULL, or what is wrong. */
const char *sw_ini_value_decode(char *text, bool free_text);

/* Writes a value so that it decodes to the same bytes and is safe for a terminal. */
void sw_ini_value_write(FILE *out, const char *value);

/* Cuts the blanks from both ends, in place. */
void sw_trim(char *text);
