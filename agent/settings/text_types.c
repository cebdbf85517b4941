/* The types of setting that are checked and then kept as text. */
#include <string.h>

#include "agent/abi/meters.h"
#include "agent/abi/ring.h"
#include "agent/settings/labels.h"
#include "agent/settings/named_events.h"
#include "agent/settings/texts.h"
#include "agent/settings/threshold.h"
#include "agent/settings/type_parts.h"

static const char *keep_text(const char *text, size_t length, size_t size, void *value)
{
    if (length >= size)
        return "it is too long";
    const char *copy = sw_text_keep(text, length);
    if (!copy)
        return "the texts of all settings together are too long";
    *(sw_setting_TEXT *)value = copy;
    return NULL;
}

static const char *parse_text(type_row *type, limits range, const char *text, void *value)
{
    (void)type, (void)range;
    return keep_text(text, strlen(text), SW_SETTING_TEXT_SIZE, value);
}

static void format_text(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    (void)type, (void)range;
    sw_phrase_add(out, *(const sw_setting_TEXT *)value);
}

static const char *parse_command(type_row *type, limits range, const char *text, void *value)
{
    (void)type, (void)range;
    bool none = !*sw_skip_blanks(text) || position_of("none", text) == 0;
    return keep_text(text, none ? 0 : strlen(text), SW_SETTING_COMMAND_SIZE, value);
}

static const char *parse_labels(type_row *type, limits range, const char *text, void *value)
{
    struct sw_label culprit;
    const char *fault = strlen(text) < SW_SETTING_TEXT_SIZE ? sw_labels_fault(text, &culprit) : NULL;
    return fault ? cause_about(culprit.name, culprit.name_length, fault, "")
                 : parse_text(type, range, text, value);
}

static const char *parse_counter(type_row *type, limits range, const char *text, void *value)
{
    (void)type, (void)range;
    size_t length;
    const char *word = only_word(text, &length);
    if (!word || length >= SW_RULE_COUNTER_SIZE)
        return word ? "it is too long" : "";
    char stem[SW_METER_NAME_SIZE]; /* what is cut off may be a span's .mean */
    struct sw_phrase phrase = sw_phrase_in(stem, sizeof stem);
    sw_phrase_add_bytes(&phrase, word, length);
    return length && !sw_meter_name_is_valid(stem) ? ""
                                                   : keep_text(word, length, SW_RULE_COUNTER_SIZE, value);
}

static const char *parse_threshold(type_row *type, limits range, const char *text, void *value)
{
    double number;
    if (!*sw_skip_blanks(text))
        return parse_text(type, range, "", value);
    const char *cause = sw_threshold_read(text, &(struct sw_scale){SW_UNIT_COUNT, true, true}, &number);
    return cause ? cause : parse_text(type, range, text, value);
}

static const char *parse_capture(type_row *type, limits range, const char *text, void *value)
{
    size_t length;
    const char *word = only_word(text, &length);
    if (!word || strchr(word, ','))
        return "a rule captures one event";
    if (!length || position_of("auto", text) == 0)
        return parse_text(type, range, "", value);
    if (position_of(SW_THREAD_DUMP_NAME, text) == 0)
        return parse_text(type, range, SW_THREAD_DUMP_NAME, value);
    if (!sw_event_exists(word, length))
        return "";
    return keep_text(word, length, sizeof((struct sw_capture_request){0}).name, value);
}

static void format_capture(type_row *type, limits range, const void *value, struct sw_phrase *out)
{
    format_text(type, range, value, out);
    sw_phrase_add(out, **(const sw_setting_CAPTURE *)value ? "" : "auto");
}

static void describe_capture(type_row *type, limits range, struct sw_phrase *out)
{
    describe_noun(type, range, out);
    sw_type_EVENTS.describe(&sw_type_EVENTS, range, out);
}

#define format_counter format_text
#define format_threshold format_text
#define format_command format_text
#define format_labels format_text

// clang-format off
TYPE(TEXT,     "TEXT",    "text of under 1024 bytes", NULL,            text,     noun);
TYPE(COMMAND,  "COMMAND", "a command line of under 16384 bytes", NULL, command,  noun);
TYPE(LABELS,   "LABELS",  "pairs such as env=prod,zone=a", NULL,       labels,   noun);
TYPE(COUNTER,  "COUNTER", "the name of a built-in counter, or of a meter of the program's", NULL, counter, noun);
TYPE(THRESHOLD, "VALUE",  "an amount such as 200, -1.5, 64MiB, 10MiB/s, 50% or 250ms", NULL, threshold, noun);
TYPE(CAPTURE,  "EVENT",   "auto, threads, or ",        NULL,            capture,  capture);
// clang-format on
