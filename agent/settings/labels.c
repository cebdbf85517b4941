#include "agent/settings/labels.h"

#include <string.h>

#include "agent/settings/quantity.h"

/* Label names that the metrics have already, and those that Prometheus gives a meaning. */
#define RESERVED "program,pid,kind,rule,state,ring,name,le,quantile"
#define NAME_LETTERS "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static size_t trimmed_length(const char *start, const char *end)
{
    while (end > start && sw_skip_blanks(end - 1) != end - 1)
        end--;
    return (size_t)(end - start);
}

bool sw_label_next(const char **cursor, struct sw_label *label)
{
    const char *at = sw_skip_blanks(*cursor);
    while (*at == ',')
        at = sw_skip_blanks(at + 1);
    if (!*at)
        return false;
    const char *end = at + strcspn(at, "=,");
    *label = (struct sw_label){at, end, trimmed_length(at, end), 0};
    if (*end == '=') {
        at = sw_skip_blanks(end + 1);
        const char *quote = *at == '"' ? strchr(at + 1, '"') : NULL;
        end = quote ? sw_skip_blanks(quote + 1) : at;
        bool quoted = quote && (!*end || *end == ',');
        end = quoted ? end : at + strcspn(at, ",");
        label->value = at + quoted;
        label->value_length = quoted ? (size_t)(quote - label->value) : trimmed_length(at, end);
    }
    *cursor = end;
    return true;
}

static bool is_printable(const unsigned char *at, const unsigned char *end)
{
    static const uint32_t least[] = {' ', 0xa0, 0x800, 0x10000};
    while (at < end) {
        int more = (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
        if (end - at <= more || *at >= 0xf8 || (!more && *at >= 0x7f))
            return false;
        uint32_t code = *at++ & (0x7fU >> more);
        for (int i = 0; i < more; i++, at++) {
            if (*at >> 6 != 2)
                return false;
            code = code << 6 | (*at & 0x3fU);
        }
        if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
            return false;
    }
    return true;
}

static bool stands_earlier(const char *text, const struct sw_label *label)
{
    for (struct sw_label other; sw_label_next(&text, &other) && other.name != label->name;)
        if (other.name_length == label->name_length && !memcmp(other.name, label->name, other.name_length))
            return true;
    return false;
}

const char *sw_labels_fault(const char *text, struct sw_label *culprit)
{
    for (const char *cursor = text; sw_label_next(&cursor, culprit);) {
        const char *name = culprit->name;
        const unsigned char *value = (const unsigned char *)culprit->value;
        if (!culprit->name_length || strspn(name, NAME_LETTERS) < culprit->name_length || *name <= '9')
            return "is no label name, which has letters, digits and _ and starts with no digit";
        if (strncmp(name, "__", 2) == 0 || sw_word_position(RESERVED, name, culprit->name_length) >= 0)
            return "is reserved, as are " RESERVED " and names that start with __";
        if (!culprit->value_length)
            return "has no value";
        if (!is_printable(value, value + culprit->value_length))
            return "has a value that is not printable UTF-8";
        if (stands_earlier(text, culprit))
            return "is repeated";
    }
    return NULL;
}
