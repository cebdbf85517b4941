/* Small steps through a line of text. Context: tool. */
#pragma once
#include <stdbool.h>
#include <string.h>

#define SW_BLANKS " \t"
#define SW_DIGITS "0123456789"
#define SW_HEX_DIGITS "0123456789abcdef"

static inline char *sw_past_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return (char *)text;
}

/* What follows `prefix`, or NULL. */
static inline char *sw_after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? (char *)text + strlen(prefix) : NULL;
}

static inline bool sw_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* Ends `text` at `end`, or before the blanks that precede it. */
static inline void sw_cut_at(const char *text, char *end)
{
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
}

static inline bool sw_is_library(const char *file_name)
{
    return sw_ends_with(file_name, ".so") || strstr(file_name, ".so.");
}

static inline const char *sw_last_component(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
