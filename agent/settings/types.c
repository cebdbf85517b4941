#include "agent/settings/types.h"

#include <string.h>

#include "agent/abi/incidents.h"
#include "agent/settings/named_events.h"
#include "agent/settings/nearest.h"
#include "agent/settings/quantity.h"
#include "agent/settings/signals.h"
#include "agent/settings/type_parts.h"

#define MILLION 1e6
#define LIST_SEPARATORS ", \t\r\n"
/* A capture that somebody asked for is no fault. */
#define ALL_KINDS (((1ULL << SW_INCIDENT_COUNT) - 1) & ~(1ULL << SW_INCIDENT_MANUAL))

static const char *parse_quantity(type_row *type, limits range, const char *text, void *value)
{
    uint64_t number, min, max;
    const char *cause = sw_quantity_parse(type->quantity, text, &number);
    if (cause)
        return cause;
    if (!sw_quantity_parse(type->quantity, range.min, &min) && number < min)
        return "it is too small";
    if (!sw_quantity_parse(type->quantity, range.max, &max) && number > max)
        return "it is too large";
    *(uint64_t *)value = number;
    return NULL;
}

static void format_quantity(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    (void)range;
    sw_quantity_format(type->quantity, *(const uint64_t *)value, out);
}

static void describe_quantity(type_row *type, limits range, struct sw_phrase *out)
{
    sw_phrase_add(out, type->noun);
    sw_phrase_add(out, " from ");
    sw_phrase_add(out, range.min);
    sw_phrase_add(out, " to ");
    sw_phrase_add(out, range.max);
}

/* The "/s" may be left out. */
static const char *parse_rate(type_row *type, limits range, const char *text, void *value)
{
    char size[64];
    const char *slash = strchr(text, '/');
    if (!slash)
        return parse_quantity(type, range, text, value);
    size_t length = (size_t)(slash - text);
    if (length >= sizeof size || position_of("s,sec,second", slash + 1) < 0)
        return "";
    memcpy(size, text, length);
    size[length] = 0;
    return parse_quantity(type, range, size, value);
}

static void format_rate(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    format_quantity(type, range, value, out);
    sw_phrase_add(out, "/s");
}

static const char *parse_sample(type_row *type, limits range, const char *text, void *value)
{
    if (position_of("all", text) < 0)
        return parse_quantity(type, range, text, value);
    *(sw_setting_SAMPLE *)value = 0;
    return NULL;
}

static void format_sample(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    if (*(const sw_setting_SAMPLE *)value)
        format_quantity(type, range, value, out);
    else
        sw_phrase_add(out, "all");
}

static const char *parse_percent(type_row *type, limits range, const char *text, void *value)
{
    uint64_t millionths;
    bool bare_fraction = strchr(text, '.') && !strpbrk(text, "%pP");
    if (bare_fraction && !sw_quantity_parse(type->quantity, text, &millionths) &&
        millionths < 10 * type->quantity->bare_scale)
        return "a small fraction without % is ambiguous, so write 80% for 0.8";
    const char *cause = parse_quantity(type, range, text, &millionths);
    if (!cause)
        *(sw_setting_PERCENT *)value = (double)millionths / MILLION;
    return cause;
}

static void format_percent(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    uint64_t millionths = ((uint64_t)(*(const sw_setting_PERCENT *)value * MILLION * 2) + 1) / 2;
    format_quantity(type, range, &millionths, out);
}

static const char *parse_limit(type_row *type, limits range, const char *text, void *value)
{
    sw_setting_LIMIT limit = {0};
    const char *cause =
        strchr(text, '%') ? parse_quantity(&sw_type_PERCENT, (limits){"1%", "100%"}, text, &limit.millionths)
                          : parse_quantity(type, range, text, &limit.bytes);
    if (!cause)
        *(sw_setting_LIMIT *)value = limit;
    return cause;
}

static void format_limit(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    const sw_setting_LIMIT *limit = value;
    if (limit->bytes)
        format_quantity(type, range, &limit->bytes, out);
    else
        format_quantity(&sw_type_PERCENT, range, &limit->millionths, out);
}

static const char *parse_switch(type_row *type, limits range, const char *text, void *value)
{
    (void)type, (void)range;
    bool yes = position_of("yes,on,true,1,y,enable,enabled", text) >= 0;
    if (!yes && position_of("no,off,false,0,n,disable,disabled", text) < 0)
        return "";
    *(sw_setting_SWITCH *)value = yes;
    return NULL;
}

static void format_switch(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    (void)type, (void)range;
    sw_phrase_add(out, *(const sw_setting_SWITCH *)value ? "yes" : "no");
}

static const char *parse_choice(type_row *type, limits range, const char *text, void *value)
{
    (void)type;
    int position = position_of(range.min, text);
    if (position < 0)
        return "";
    *(sw_setting_CHOICE *)value = (unsigned)position;
    return NULL;
}

static void format_choice(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    (void)type;
    const char *choice = range.min;
    for (unsigned i = 0; i < *(const sw_setting_CHOICE *)value; i++)
        choice += strcspn(choice, ",") + 1;
    sw_phrase_add_bytes(out, choice, strcspn(choice, ","));
}

static void describe_choice(type_row *type, limits range, struct sw_phrase *out)
{
    sw_phrase_add(out, type->noun);
    for (const char *at = range.min; *at; at++)
        sw_phrase_add_bytes(out, *at == ',' ? ", " : at, *at == ',' ? 2 : 1);
}

static const char *parse_events(type_row *type, limits range, const char *text, void *value)
{
    (void)type, (void)range;
    sw_setting_EVENTS events = 0;
    for (text += strspn(text, LIST_SEPARATORS); *text; text += strspn(text, LIST_SEPARATORS)) {
        size_t length = strcspn(text, LIST_SEPARATORS);
        int event = sw_event_claim(text, length);
        if (event == SW_NO_EVENT)
            return sw_event_exists(text, length) ? "that is too many perf events" : "";
        events |= 1ULL << event;
        text += length;
    }
    *(sw_setting_EVENTS *)value = events;
    return NULL;
}

static void list_events(sw_setting_EVENTS events, const char *separator, struct sw_phrase *out)
{
    const char *before = "";
    for (int event = 0; event < SW_EVENT_LIMIT; event++)
        if (events >> event & 1) {
            sw_phrase_add(out, before);
            sw_phrase_add(out, sw_event_name(event));
            before = separator;
        }
}

static void format_events(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    (void)type, (void)range;
    list_events(*(const sw_setting_EVENTS *)value, ",", out);
}

static void describe_events(type_row *type, limits range, struct sw_phrase *out)
{
    describe_noun(type, range, out);
    list_events((1ULL << SW_EVENT_COUNT) - 1, ", ", out);
    sw_phrase_add(out, ", a perf event such as page-faults, a tracepoint as GROUP:NAME, or func:NAME");
}

static const char *add_kind(const char *text, size_t length, sw_setting_KINDS *kinds)
{
    char word[SW_SETTING_NAME_SIZE];
    struct sw_phrase phrase = sw_phrase_in(word, sizeof word);
    for (size_t i = 0; i < length; i++)
        sw_phrase_add_bytes(&phrase, text[i] == '-' ? "_" : text + i, 1);
    if (position_of("all,any", word) >= 0) {
        *kinds |= ALL_KINDS;
        return NULL;
    }
    struct sw_nearest nearest = {.typed = word};
    for (int kind = 0; kind < SW_INCIDENT_COUNT; kind++) {
        if (position_of(sw_incidents[kind].name, word) == 0) {
            *kinds |= 1ULL << kind;
            return NULL;
        }
        sw_nearest_offer(&nearest, sw_incidents[kind].name);
    }
    return cause_about(text, length, "is no kind of incident, and the nearest is ", nearest.best.text);
}

static const char *parse_kinds(type_row *type, limits range, const char *text, void *value)
{
    (void)type, (void)range;
    sw_setting_KINDS kinds = 0;
    if (position_of("none,no,off", text) >= 0)
        text = "";
    for (text += strspn(text, LIST_SEPARATORS); *text; text += strspn(text, LIST_SEPARATORS)) {
        size_t length = strcspn(text, LIST_SEPARATORS);
        const char *cause = add_kind(text, length, &kinds);
        if (cause)
            return cause;
        text += length;
    }
    *(sw_setting_KINDS *)value = kinds;
    return NULL;
}

static void list_kinds(sw_setting_KINDS kinds, const char *separator, struct sw_phrase *out)
{
    for (int kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        if (kinds >> kind & 1) {
            sw_phrase_add(out, sw_incidents[kind].name);
            sw_phrase_add(out, kinds >> kind > 1 ? separator : "");
        }
}

static void format_kinds(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    (void)type, (void)range;
    if (*(const sw_setting_KINDS *)value == ALL_KINDS)
        sw_phrase_add(out, "all");
    else
        list_kinds(*(const sw_setting_KINDS *)value, ",", out);
}

static void describe_kinds(type_row *type, limits range, struct sw_phrase *out)
{
    describe_noun(type, range, out);
    list_kinds((1ULL << SW_INCIDENT_COUNT) - 1, ", ", out);
}

static const char *parse_signal(type_row *type, limits range, const char *text, void *value)
{
    (void)type, (void)range;
    size_t length;
    const char *word = only_word(text, &length);
    if (!word)
        return "";
    bool none = !length || position_of("none,no,off,0", text) >= 0;
    int number = none ? 0 : sw_signal_parse(word, length);
    if (number < 0)
        return "";
    *(sw_setting_SIGNAL *)value = number;
    return NULL;
}

static void format_signal(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    (void)type, (void)range;
    if (*(const sw_setting_SIGNAL *)value)
        sw_signal_format(*(const sw_setting_SIGNAL *)value, out);
    else
        sw_phrase_add(out, "none");
}

// clang-format off
TYPE(SWITCH,   "yes|no",  "yes or no",                NULL,            switch,   noun);
TYPE(NUMBER,   "N",       "a whole number",           &sw_counts,      quantity, quantity);
TYPE(HERTZ,    "N",       "a whole number",           &sw_frequencies, quantity, quantity);
TYPE(DURATION, "TIME",    "a time",                   &sw_durations,   quantity, quantity);
TYPE(SIZE,     "SIZE",    "a size",                   &sw_sizes,       quantity, quantity);
TYPE(SAMPLE,   "SIZE",    "all, or a size",           &sw_sizes,       sample,   quantity);
TYPE(RATE,     "SIZE/s",  "a size each second",       &sw_sizes,       rate,     quantity);
TYPE(PERCENT,  "PERCENT", "a percentage",             &sw_millionths,  percent,  quantity);
TYPE(LIMIT,    "LIMIT",   "1% to 100%, or a size",    &sw_sizes,       limit,    quantity);
TYPE(CHOICE,   "WORD",    "one of ",                  NULL,            choice,   choice);
TYPE(EVENTS,   "EVENTS",  "any of ",                  NULL,            events,   events);
TYPE(KINDS,    "KINDS",   "all, or any of ",          NULL,            kinds,    kinds);
TYPE(SIGNAL,   "SIGNAL",  "none, or a signal such as TERM, SIGUSR1, 15 or RTMIN+1", NULL, signal, noun);
// clang-format on
