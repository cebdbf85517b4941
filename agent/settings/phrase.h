/* Short texts in fixed buffers, without stdio or the locale.
 * Context: hook. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Always ends in a NUL; what does not fit is dropped. */
struct sw_phrase {
    char *text;
    size_t size, length;
};

struct sw_phrase sw_phrase_in(char *buffer, size_t size);
void sw_phrase_add(struct sw_phrase *phrase, const char *text);
void sw_phrase_add_bytes(struct sw_phrase *phrase, const char *bytes, size_t length);
void sw_phrase_add_number(struct sw_phrase *phrase, uint64_t number);

/* Whether the `length` bytes of `text` are `word`, in any ASCII letter case. */
bool sw_is_word(const char *text, size_t length, const char *word, size_t word_length);
/* Passes over white space, with the no-break spaces that come from pasting. */
const char *sw_skip_blanks(const char *text);
