/* What the files that define types of setting share. Context: hook. */
#pragma once
#include "agent/settings/nearest.h"
#include "agent/settings/types.h"

typedef const struct sw_setting_type type_row;
typedef struct sw_setting_range limits;

/* The text without the blanks around it, or NULL if it is more than one word. */
static inline const char *only_word(const char *text, size_t *length)
{
    const char *start = sw_skip_blanks(text), *end = start;
    while (*end && sw_skip_blanks(end) == end)
        end++;
    *length = (size_t)(end - start);
    return *sw_skip_blanks(end) ? NULL : start;
}

static inline int position_of(const char *words, const char *text)
{
    size_t length;
    const char *word = only_word(text, &length);
    return word ? sw_word_position(words, word, length) : -1;
}

static inline void describe_noun(type_row *type, limits range, struct sw_phrase *out)
{
    (void)range;
    sw_phrase_add(out, type->noun);
}

/* A cause that names the part of the value at fault. It lasts until the next one. */
static inline const char *cause_about(const char *part, size_t length, const char *complaint,
                                      const char *more)
{
    static char cause[240];
    struct sw_phrase phrase = sw_phrase_in(cause, sizeof cause);
    sw_phrase_add(&phrase, "\"");
    sw_phrase_add_bytes(&phrase, part, length < SW_SETTING_NAME_SIZE ? length : SW_SETTING_NAME_SIZE);
    sw_phrase_add(&phrase, "\" ");
    sw_phrase_add(&phrase, complaint);
    sw_phrase_add(&phrase, more);
    return cause;
}

#define TYPE(name, placeholder, noun, quantity, codec, description)                                \
    type_row sw_type_##name = {placeholder,   noun,           sizeof(sw_setting_##name), quantity, \
                               parse_##codec, format_##codec, describe_##description}
