/* How a value is written in an ini file: quotes, escapes and the comment after it.
 * Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

#include "analyzers/base/error.h"

enum sw_ini_syntax {
    SW_INI_WORDS,   /* # and ; start a comment */
    SW_INI_TEXT,    /* they do so only after a blank */
    SW_INI_COMMAND, /* they are the shell's, and so are quotes that do not enclose it all */
};

enum sw_ini_syntax sw_ini_syntax_of(int index);

/* Leaves only the value in `text`. */
bool sw_ini_value_decode(char *text, enum sw_ini_syntax syntax, struct sw_error *error);

/* Writes a value so that it decodes to the same bytes and is safe for a terminal. */
void sw_ini_value_write(FILE *out, const char *value, enum sw_ini_syntax syntax);

/* Cuts the blanks from both ends, in place. */
void sw_trim_blanks(char *text);
