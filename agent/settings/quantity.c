#include "agent/settings/quantity.h"

#include <string.h>

#define SECOND 1000000000ULL
#define UNITS(...) ((const struct sw_quantity_unit[]){__VA_ARGS__, {0}})

// clang-format off
const struct sw_quantity sw_counts = {UNITS(
    {"k", 1000, SW_NEVER_PRINTED}), 1, false};

const struct sw_quantity sw_frequencies = {UNITS(
    {"kHz,k", 1000, SW_NEVER_PRINTED},
    {"Hz,/s", 1,    SW_NEVER_PRINTED}), 1, false};

const struct sw_quantity sw_durations = {UNITS(
    {"w,wk,week,weeks",          604800 * SECOND, SW_NEVER_PRINTED},
    {"d,day,days",               86400 * SECOND,  0},
    {"h,hr,hrs,hour,hours",      3600 * SECOND,   0},
    {"m,min,mins,minute,minutes", 60 * SECOND,    0},
    {"s,sec,secs,second,seconds", SECOND,         3},
    {"ms,msec,msecs,millis,millisecond,milliseconds",                    1000000, 0},
    {"us,\u00b5s,\u03bcs,usec,usecs,micros,microsecond,microseconds",    1000,    0},
    {"ns,nsec,nsecs,nanos,nanosecond,nanoseconds",                       1,       0}), SECOND, true};

const struct sw_quantity sw_sizes = {UNITS(
    {"TiB,T,Ti,TB,TByte,TBytes,terabyte,terabytes,tebibyte,tebibytes", 1ULL << 40, 1},
    {"GiB,G,Gi,GB,GByte,GBytes,gigabyte,gigabytes,gibibyte,gibibytes", 1ULL << 30, 1},
    {"MiB,M,Mi,MB,MByte,MBytes,megabyte,megabytes,mebibyte,mebibytes", 1ULL << 20, 1},
    {"KiB,K,Ki,KB,KByte,KBytes,kilobyte,kilobytes,kibibyte,kibibytes", 1ULL << 10, 0},
    {"B,byte,bytes", 1, 0}), 1, false};

const struct sw_quantity sw_millionths = {UNITS(
    {"%,percent,pct", 10000, 4}), 10000, false};
// clang-format on

struct decimal {
    uint64_t whole, fraction, denominator;
};

int sw_word_position(const char *list, const char *text, size_t length)
{
    for (int position = 0;; position++) {
        size_t word_length = strcspn(list, ",");
        if (sw_is_word(text, length, list, word_length))
            return position;
        if (!list[word_length])
            return -1;
        list += word_length + 1;
    }
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static const char *read_decimal(const char **cursor, struct decimal *number)
{
    const char *at = *cursor;
    *number = (struct decimal){0, 0, 1};
    if (!is_digit(at[0]) && !(at[0] == '.' && is_digit(at[1])))
        return "";
    for (; is_digit(*at) || (*at == '_' && is_digit(at[1])); at++) {
        if (number->whole >= UINT64_MAX / 10)
            return "it is too large";
        if (*at != '_')
            number->whole = number->whole * 10 + (uint64_t)(*at - '0');
    }
    if (*at == '.')
        for (at++; is_digit(*at); at++)
            if (number->denominator < 1000 * SECOND) {
                number->fraction = number->fraction * 10 + (uint64_t)(*at - '0');
                number->denominator *= 10;
            }
    if (at[0] == ',' && is_digit(at[1]))
        return "a comma in a number is ambiguous, so write 1.5 or 1500";
    *cursor = at;
    return NULL;
}

/* Returns 0 for an unknown unit. */
static uint64_t read_unit(const struct sw_quantity *quantity, const char **cursor)
{
    const char *start = *cursor, *end = start;
    while (*end && !is_digit(*end) && sw_skip_blanks(end) == end)
        end++;
    *cursor = sw_skip_blanks(end);
    for (const struct sw_quantity_unit *unit = quantity->units; unit->scale; unit++)
        if (sw_word_position(unit->spellings, start, (size_t)(end - start)) >= 0)
            return unit->scale;
    return 0;
}

static const char *add_scaled(struct decimal number, uint64_t scale, uint64_t *sum)
{
    if (scale == 1 && number.denominator == 1000)
        return "a point before three digits is ambiguous, so write 1500 for 1.500";
    if (scale == 1 && number.fraction)
        return "it is not a whole number";
    uint64_t whole;
    uint64_t part =
        (uint64_t)(((double)number.fraction * (double)scale * 2 / (double)number.denominator + 1) / 2);
    if (__builtin_mul_overflow(number.whole, scale, &whole) || __builtin_add_overflow(*sum, whole, sum) ||
        __builtin_add_overflow(*sum, part, sum))
        return "it is too large";
    return NULL;
}

const char *sw_quantity_parse(const struct sw_quantity *quantity, const char *text, uint64_t *value)
{
    const char *at = sw_skip_blanks(text);
    at += *at == '+';
    *value = 0;
    for (bool first = true;; first = false) {
        struct decimal number;
        const char *cause = read_decimal(&at, &number);
        if (cause)
            return cause;
        at = sw_skip_blanks(at);
        uint64_t scale = first && !*at ? quantity->bare_scale : read_unit(quantity, &at);
        if (!scale)
            return "its unit is unknown";
        cause = add_scaled(number, scale, value);
        if (cause || !*at)
            return cause;
        if (!quantity->adds_up)
            return "";
    }
}

static bool prints_exactly(const struct sw_quantity_unit *unit, uint64_t value)
{
    if (unit->decimals == SW_NEVER_PRINTED)
        return false;
    uint64_t rest = value % unit->scale;
    for (int i = 0; i < unit->decimals; i++)
        rest = rest * 10 % unit->scale;
    bool smallest = !unit[1].scale;
    return rest == 0 && (value ? value >= unit->scale || smallest : unit->scale == SECOND || smallest);
}

void sw_quantity_format(const struct sw_quantity *quantity, uint64_t value, struct sw_phrase *out)
{
    const struct sw_quantity_unit *unit = quantity->units;
    while (unit->scale && !prints_exactly(unit, value))
        unit++;
    if (!unit->scale) {
        sw_phrase_add_number(out, value);
        return;
    }
    sw_phrase_add_number(out, value / unit->scale);
    if (value % unit->scale)
        sw_phrase_add(out, ".");
    for (uint64_t rest = value % unit->scale; rest; rest = rest * 10 % unit->scale)
        sw_phrase_add_number(out, rest * 10 / unit->scale);
    sw_phrase_add_bytes(out, unit->spellings, strcspn(unit->spellings, ","));
}
