#include "analyzers/base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analyzers/base/clock.h"

/* Returns the length of the character at `bytes`, or 0 if it is not well-formed UTF-8. */
static size_t decode(const unsigned char *bytes, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80) {
        *code = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

/* Controls, line separators, direction overrides, and the two characters that XML forbids. */
static bool is_unsafe(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static const char *replacement(uint32_t code, enum sw_text_style style)
{
    static const struct {
        enum sw_text_style style;
        unsigned char from;
        const char *to;
    } table[] = {
        {SW_TEXT_FOLDED, ';', ":"},     {SW_TEXT_XML, '&', "&amp;"},   {SW_TEXT_XML, '<', "&lt;"},
        {SW_TEXT_XML, '>', "&gt;"},     {SW_TEXT_XML, '"', "&quot;"},  {SW_TEXT_XML, '\'', "&#39;"},
        {SW_TEXT_QUOTED, '\\', "\\\\"}, {SW_TEXT_QUOTED, '"', "\\\""},
    };
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        if (table[i].style == style && table[i].from == code)
            return table[i].to;
    return NULL;
}

static void spell_out(FILE *out, uint32_t code, bool is_byte, enum sw_text_style style)
{
    fputs(style == SW_TEXT_QUOTED ? "\\\\" : "\\", out);
    if (code == '\n')
        fputc('n', out);
    else if (code == '\t')
        fputc('t', out);
    else if (is_byte)
        fprintf(out, "x%02x", code);
    else
        fprintf(out, "u%04x", code);
}

void sw_text_write(FILE *out, const char *untrusted, enum sw_text_style style)
{
    if (!untrusted)
        return;
    const unsigned char *unwritten = (const unsigned char *)untrusted;
    const unsigned char *at = unwritten;
    while (*at) {
        uint32_t code = 0;
        size_t length = decode(at, &code);
        const char *instead = length == 1 ? replacement(code, style) : NULL;
        if (length && !instead && !is_unsafe(code)) {
            at += length;
            continue;
        }
        fwrite(unwritten, 1, (size_t)(at - unwritten), out);
        if (instead)
            fputs(instead, out);
        else
            spell_out(out, length ? code : *at, length <= 1, style);
        at += length ? length : 1;
        unwritten = at;
    }
    fwrite(unwritten, 1, (size_t)(at - unwritten), out);
}

char *sw_text_safe(const char *untrusted, enum sw_text_style style)
{
    struct sw_buffer text;
    sw_text_write(sw_buffer_open(&text), untrusted, style);
    return sw_buffer_close(&text);
}

void sw_text_line(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *line = sw_vformat(format, arguments);
    va_end(arguments);
    sw_text_write(out, line, SW_TEXT_PLAIN);
    fputc('\n', out);
}

static __attribute__((format(printf, 1, 2))) struct sw_words words(const char *format, ...)
{
    struct sw_words result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

/* At least two significant digits. */
static struct sw_words scaled(double value, const char *unit)
{
    return words("%.*f %s", fabs(value) < 9.95 ? 1 : 0, value, unit);
}

struct sw_words sw_format_size(double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (fabs(bytes) < 1023.5)
        return words("%.0f B", bytes);
    size_t unit = 0;
    bytes /= 1024;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    return scaled(bytes, units[unit]);
}

static struct sw_words two_units(double small_units, double per_large, const char *large, const char *small)
{
    double whole = round(small_units);
    double rest = fmod(whole, per_large);
    if (rest == 0)
        return words("%.0f %s", whole / per_large, large);
    return words("%.0f %s %.0f %s", floor(whole / per_large), large, rest, small);
}

struct sw_words sw_format_duration(double ns)
{
    double seconds = ns / 1e9;
    if (ns == 0)
        return words("0 s");
    if (fabs(ns) < 999.5)
        return words("%.0f ns", ns);
    if (fabs(ns) < 999.5e3)
        return scaled(ns / 1e3, "us");
    if (fabs(ns) < 999.5e6)
        return scaled(ns / 1e6, "ms");
    if (seconds < 119.5)
        return scaled(seconds, "s");
    if (seconds < 7199.5)
        return two_units(seconds, 60, "min", "s");
    if (seconds < 48 * 3600)
        return two_units(seconds / 60, 60, "h", "min");
    return two_units(seconds / 3600, 24, "d", "h");
}

struct sw_words sw_format_count(double count)
{
    if (!(fabs(count) < 1e20))
        return words("%.3g", count);
    struct sw_words digits = words("%.0f", fabs(count));
    struct sw_words result = {""};
    size_t length = strlen(digits.text);
    size_t used = 0;
    if (count < -0.5)
        result.text[used++] = '-';
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            result.text[used++] = ',';
        result.text[used++] = digits.text[i];
    }
    return result;
}

struct sw_words sw_format_percent(double share)
{
    return words("%.*f%%", share != 0 && fabs(share) < 0.0095 ? 1 : 0, share * 100);
}

struct sw_words sw_format_time(uint64_t realtime_ns)
{
    struct sw_words result = {""};
    time_t seconds = (time_t)(realtime_ns / SW_SECOND_NS);
    struct tm parts;
    if (gmtime_r(&seconds, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return result;
}

struct sw_words sw_format_signal(int signal)
{
    struct sw_words name;
    if (sigabbrev_np(signal))
        snprintf(name.text, sizeof name.text, "SIG%s", sigabbrev_np(signal));
    else
        snprintf(name.text, sizeof name.text, "signal %d", signal);
    return name;
}

struct sw_words sw_format_value(double value, enum sw_unit unit)
{
    if (unit == SW_UNIT_BYTES)
        return sw_format_size(value);
    return unit == SW_UNIT_NS ? sw_format_duration(value) : sw_format_count(value);
}

struct sw_words sw_format_rate(double per_second, enum sw_unit unit)
{
    if (unit == SW_UNIT_NS)
        return sw_format_percent(per_second / 1e9);
    return words("%.40s/s", sw_format_value(per_second, unit).text);
}

struct sw_words sw_format_measure(double value, enum sw_unit unit, bool per_second)
{
    if (unit == SW_UNIT_COUNT && fabs(value) < 100 && value != 0)
        return words("%.*g%s", per_second ? 3 : 4, value, per_second ? "/s" : "");
    return words("%s%.40s", value < 0 ? "-" : "",
                 (per_second ? sw_format_rate : sw_format_value)(fabs(value), unit).text);
}

const char *sw_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
