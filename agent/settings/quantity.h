/* Numbers with units, as people type them.
 * Context: hook. */
#pragma once
#include "agent/settings/phrase.h"

struct sw_quantity_unit {
    const char *spellings; /* separated by commas; the first is the one printed */
    uint64_t scale;
    int decimals; /* the most that it is printed with, or SW_NEVER_PRINTED */
};
#define SW_NEVER_PRINTED (-1)

struct sw_quantity {
    const struct sw_quantity_unit *units; /* largest first, ending with a row of zeros */
    uint64_t bare_scale;                  /* of a number with no unit */
    bool adds_up;                         /* 1m30s */
};

extern const struct sw_quantity sw_counts, sw_frequencies, sw_durations, sw_sizes, sw_millionths;

/* Returns NULL, or why `text` is no such quantity; that may be empty. */
const char *sw_quantity_parse(const struct sw_quantity *quantity, const char *text, uint64_t *value);
void sw_quantity_format(const struct sw_quantity *quantity, uint64_t value, struct sw_phrase *out);

/* The position of a word in a list that is separated by commas, or -1. */
int sw_word_position(const char *list, const char *text, size_t length);
