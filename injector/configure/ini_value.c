#include "injector/configure/ini_value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "agent/settings/settings.h"
#include "analyzers/base/text.h"

static const struct quotes {
    const char *opening, *closing;
    bool has_escapes;
} quote_pairs[] = {
    {"\"", "\"", true}, {"'", "'", false}, {"\u201c", "\u201d", false}, {"\u2018", "\u2019", false}};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const struct quotes *opening_quotes(const char *text)
{
    for (size_t i = 0; i < sizeof quote_pairs / sizeof *quote_pairs; i++)
        if (starts_with(text, quote_pairs[i].opening))
            return &quote_pairs[i];
    return NULL;
}

void sw_trim_blanks(char *text)
{
    const char *start = sw_skip_blanks(text), *end = start;
    for (const char *at = start; *at; at = sw_skip_blanks(end))
        end = at + 1;
    memmove(text, start, (size_t)(end - start));
    text[end - start] = '\0';
}

/* Reads \", \\ or \xHH. Any other backslash stands for itself. */
static char take_escaped(const char **cursor)
{
    const char *at = *cursor;
    if (at[0] == '\\' && (at[1] == '"' || at[1] == '\\')) {
        *cursor += 2;
        return at[1];
    }
    if (starts_with(at, "\\x") && isxdigit((unsigned char)at[2]) && isxdigit((unsigned char)at[3]) &&
        !starts_with(at, "\\x00")) {
        *cursor += 4;
        return (char)strtol((const char[]){at[2], at[3], '\0'}, NULL, 16);
    }
    return *(*cursor)++;
}

static bool decode_quoted(char *text, const struct quotes *quotes, struct sw_error *error)
{
    const char *from = text + strlen(quotes->opening);
    while (!starts_with(from, quotes->closing)) {
        if (!*from)
            return sw_fail(error, "the closing quote is missing");
        if (quotes->has_escapes)
            *text++ = take_escaped(&from);
        else
            *text++ = *from++;
    }
    *text = '\0';
    from = sw_skip_blanks(from + strlen(quotes->closing));
    return !*from || *from == '#' || *from == ';' || sw_fail(error, "text follows the closing quote");
}

/* Whether the quotes are around a whole command, and not around its first word. */
static bool enclose_command(const char *text, const struct quotes *quotes)
{
    bool several_words = false;
    for (text += strlen(quotes->opening); !starts_with(text, quotes->closing);) {
        if (!*text)
            return false;
        several_words |= (quotes->has_escapes ? take_escaped(&text) : *text++) == ' ';
    }
    text += strlen(quotes->closing);
    const char *next = sw_skip_blanks(text);
    return !*next || (next != text && (*next == '#' || (*next == ';' && several_words)));
}

enum sw_ini_syntax sw_ini_syntax_of(int index)
{
    const struct sw_setting_type *type = sw_setting_at(index).type;
    if (type == &sw_type_COMMAND)
        return SW_INI_COMMAND;
    return type == &sw_type_TEXT || type == &sw_type_LABELS ? SW_INI_TEXT : SW_INI_WORDS;
}

bool sw_ini_value_decode(char *text, enum sw_ini_syntax syntax, struct sw_error *error)
{
    sw_trim_blanks(text);
    const struct quotes *quotes = opening_quotes(text);
    if (quotes && (syntax != SW_INI_COMMAND || enclose_command(text, quotes)))
        return decode_quoted(text, quotes, error);
    if (syntax == SW_INI_COMMAND && *text != '#' && *text != ';')
        return true;
    char *mark = strpbrk(text, "#;");
    while (mark && syntax == SW_INI_TEXT && mark != text && !isblank((unsigned char)mark[-1]))
        mark = strpbrk(mark + 1, "#;");
    if (mark)
        *mark = '\0';
    sw_trim_blanks(text);
    return true;
}

void sw_ini_value_write(FILE *out, const char *value, enum sw_ini_syntax syntax)
{
    SW_AUTO_FREE char *safe = sw_text_safe(value, SW_TEXT_PLAIN);
    SW_AUTO_FREE char *bare = sw_copy_text(value);
    bool printable = strcmp(safe, value) == 0;
    if (printable && sw_ini_value_decode(bare, syntax, NULL) && strcmp(bare, value) == 0) {
        fputs(value, out);
    } else {
        fputc('"', out);
        for (const unsigned char *at = (const unsigned char *)value; *at; at++)
            if (*at == '"' || *at == '\\')
                fprintf(out, "\\%c", *at);
            else if (printable || (*at >= ' ' && *at <= '~'))
                fputc(*at, out);
            else
                fprintf(out, "\\x%02x", *at);
        fputc('"', out);
    }
}
