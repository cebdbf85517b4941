#include "agent/settings/threshold.h"

#include <string.h>

#include "agent/settings/quantity.h"

#define MAX_TEXT_LENGTH 64
#define SECOND 1e9

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Returns what follows the number, or NULL if there is none. */
static const char *read_number(const char *at, double *number)
{
    if (!is_digit(at[0]) && !(at[0] == '.' && is_digit(at[1])))
        return NULL;
    double digits = 0, power = 1;
    int exponent = 0;
    for (; is_digit(*at) || (*at == '_' && is_digit(at[1])); at++)
        digits = *at == '_' ? digits : digits * 10 + (*at - '0');
    if (*at == '.')
        for (at++; is_digit(*at); at++, exponent--)
            digits = digits * 10 + (*at - '0');
    bool has_exponent = *at == 'e' || *at == 'E';
    const char *first = has_exponent ? at + 1 + (at[1] == '-' || at[1] == '+') : "";
    if (is_digit(*first)) {
        int size = is_digit(first[1]) ? (first[0] - '0') * 10 + first[1] - '0' : first[0] - '0';
        exponent += at[1] == '-' ? -size : size;
        at = first + 1 + is_digit(first[1]);
    }
    for (int i = 0; i < exponent || i < -exponent; i++)
        power *= 10;
    *number = exponent < 0 ? digits / power : digits * power;
    return sw_skip_blanks(at);
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (text[length] && sw_skip_blanks(text + length) == text + length)
        length++;
    return *sw_skip_blanks(text + length) ? 0 : length;
}

/* Here the case matters, because m is a minute. */
static double multiplier(const char *unit)
{
    if (word_length(unit) != 1)
        return 0;
    return *unit == 'k' || *unit == 'K' ? 1e3 : *unit == 'M' ? 1e6 : *unit == 'G' ? 1e9 : 0;
}

static bool read_quantity(const struct sw_quantity *quantity, const char *text, double *value)
{
    uint64_t whole;
    if (sw_quantity_parse(quantity, text, &whole))
        return false;
    *value = (double)whole;
    return true;
}

static const char *read_amount(const char *text, struct sw_scale *scale, double *value)
{
    const char *unit = read_number(text, value);
    if (!unit)
        return "it is not a number";
    if (unit[0] == ',' && is_digit(unit[1]))
        return "a comma in a number is ambiguous, so write 1.5 or 1500";
    if (!*unit)
        return scale->unit == SW_UNIT_NS && *value < SECOND && *value != (double)(uint64_t)*value
                   ? "a time without a unit is in nanoseconds"
                   : NULL;
    if (scale->unit == SW_UNIT_COUNT && multiplier(unit) > 0) {
        *value *= multiplier(unit);
        return NULL;
    }
    bool share_of_time = scale->unit == SW_UNIT_NS && scale->per_second;
    if ((share_of_time || scale->any_unit) &&
        sw_word_position("%,percent,pct", unit, word_length(unit)) >= 0) {
        *value = share_of_time ? *value * (SECOND / 100) : *value / 100;
        return NULL;
    }
    if ((scale->unit == SW_UNIT_NS || scale->any_unit) && read_quantity(&sw_durations, text, value)) {
        scale->unit = SW_UNIT_NS;
        return NULL;
    }
    if ((scale->unit == SW_UNIT_BYTES || scale->any_unit) && read_quantity(&sw_sizes, text, value)) {
        scale->unit = SW_UNIT_BYTES;
        return NULL;
    }
    return scale->any_unit ? "its unit is unknown" : "it is in another unit";
}

/* The seconds in "s" or "min", or 0. */
static double period_of(const char *unit)
{
    char text[MAX_TEXT_LENGTH + 1];
    struct sw_phrase phrase = sw_phrase_in(text, sizeof text);
    sw_phrase_add(&phrase, "1");
    sw_phrase_add(&phrase, unit);
    double ns;
    return word_length(unit) && !is_digit(*unit) && *unit != '.' && *unit != '_' &&
                   read_quantity(&sw_durations, text, &ns)
               ? ns / SECOND
               : 0;
}

const char *sw_threshold_read(const char *text, struct sw_scale *scale, double *value)
{
    static const char typeset_minus[] = "\u2212";
    text = sw_skip_blanks(text);
    size_t minus =
        strncmp(text, typeset_minus, strlen(typeset_minus)) == 0 ? strlen(typeset_minus) : *text == '-';
    text += minus ? minus : *text == '+';
    if (strlen(text) >= MAX_TEXT_LENGTH)
        return "it is too long";
    const char *slash = strchr(text, '/');
    double period = slash ? period_of(sw_skip_blanks(slash + 1)) : 1;
    if (period <= 0)
        return "its unit is unknown";
    if (slash && !scale->per_second)
        return "it is a rate";
    char amount[MAX_TEXT_LENGTH];
    struct sw_phrase phrase = sw_phrase_in(amount, sizeof amount);
    sw_phrase_add_bytes(&phrase, text, strcspn(text, "/"));
    const char *cause = read_amount(amount, scale, value);
    if (!cause)
        *value = (minus ? 0 - *value : *value) / period;
    return cause;
}
