#include "analyzers/base/short_name.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "analyzers/base/buffer.h"

/* Arguments as brief as <int, 4> tell instances apart at little cost. */
#define LONGEST_KEPT 16

static bool is_in_identifier(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The length of the word, operator's name or single character at `at`. */
static size_t token_length(const char *at)
{
    static const char *const signs[] = {"<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "->", "<", ">", NULL};
    size_t length = 0;
    while (is_in_identifier(at[length]))
        length++;
    if (length == strlen("operator") && strncmp(at, "operator", length) == 0)
        for (const char *const *sign = signs; *sign; sign++)
            if (strncmp(at + length, *sign, strlen(*sign)) == 0)
                return length + strlen(*sign);
    return length ?: strncmp(at, "->", 2) == 0 ? 2 : 1;
}

/* Just past the '>' that closes the '<' at `at`; the name's end if it was cut short before that; else NULL.
 */
static const char *end_of_arguments(const char *at)
{
    for (size_t depth = 0; *at; at += token_length(at)) {
        depth += *at == '<';
        if (*at == '>' && --depth == 0)
            return at + 1;
        if (strcmp(at, "...") == 0)
            return at + strlen(at);
    }
    return NULL;
}

char *sw_short_name(const char *name)
{
    struct sw_buffer text;
    FILE *out = sw_buffer_open(&text);
    for (const char *at = name; *at;) {
        /* Rust's "<T as Trait>::method" opens with a bracket too, but follows no name. */
        bool opens = *at == '<' && at > name && !strchr(":.<(&", at[-1]);
        const char *end = opens ? end_of_arguments(at) : NULL;
        if (end && end - at > LONGEST_KEPT + 2) {
            fputs("<...>", out);
            at = end;
        } else {
            at += fwrite(at, 1, token_length(at), out) ?: 1;
        }
    }
    return sw_buffer_close(&text);
}
