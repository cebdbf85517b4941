/* inih is given one key at a time: it reports neither line numbers nor empty sections to its handler, it cuts
 * long lines short, and it ends a value at a ; inside quotes. */
#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "agent/settings/named_rules.h"
#include "analyzers/base/text.h"
#include "injector/configure/ini_file.h"
#include "injector/configure/ini_value.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define END_OF_FILE_MARK "\x1a"
#define MAX_FAULTS 10

struct reading {
    struct sw_configuration *configuration;
    const char *section; /* NULL inside an unknown one */
    int rule;            /* the slot of a [rule NAME], or else SW_NO_RULE */
    const char *value;   /* of the pair being read */
    unsigned line, faults;
    struct sw_error *error;
};

__attribute__((format(printf, 2, 3))) static void fault(struct reading *reading, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *sentence = sw_vformat(format, arguments);
    va_end(arguments);
    sw_fail_more(reading->error, "%s:%u: %s", reading->configuration->ini_path, reading->line, sentence);
    reading->faults++;
}

static char *usual_spelling(const char *typed)
{
    char *name = sw_format("%s", typed);
    sw_trim_blanks(name);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
    return name;
}

/* What follows the word "rule" and its separator, or NULL if that is not how the heading begins. */
static char *rule_name_in(char *heading)
{
    size_t length = strlen("rule");
    if (strncasecmp(heading, "rule", length) != 0)
        return NULL;
    char *name = heading + length;
    if (*name == ':' || *name == '.')
        name++;
    else if (sw_skip_blanks(name) == name)
        return NULL;
    sw_trim_blanks(name);
    length = strlen(name);
    if (length < 2 || !strchr("\"'", *name) || name[length - 1] != *name)
        return name;
    name[length - 1] = '\0';
    return name + 1;
}

static void enter_rule(struct reading *reading, const char *name)
{
    char cause[160];
    struct sw_phrase phrase = sw_phrase_in(cause, sizeof cause);
    reading->rule = sw_named_rule_claim(name, strlen(name), &phrase);
    if (reading->rule == SW_NO_RULE) {
        fault(reading, "[rule %.80s]: %s", name, cause);
        return;
    }
    reading->section = "rule";
    int index = sw_rule_setting(reading->rule, SW_RULE_KEY_name);
    struct sw_origin *origin = &reading->configuration->origins[index];
    if (origin->line)
        return;
    *origin = (struct sw_origin){SW_FROM_FILE, reading->line};
    if (strcmp(name, sw_named_rule_id(reading->rule)) != 0)
        reading->faults +=
            !sw_configuration_set(reading->configuration, index, name, *origin, reading->error);
}

static void enter_section(struct reading *reading, const char *typed)
{
    SW_AUTO_FREE char *name = usual_spelling(typed);
    struct sw_nearest nearest = {.typed = name};
    for (int index = 0; index < SW_SETTING_COUNT; index++) {
        const char *known = sw_setting_at(index).section;
        sw_nearest_offer(&nearest, known);
        if (strcmp(known, name) == 0)
            reading->section = known;
    }
    if (!reading->section)
        fault(reading, "unknown section [%.80s]; the nearest is [%s%s]", typed, nearest.best.text,
              strcmp(nearest.best.text, "rule") == 0 ? " NAME" : "");
}

static bool is_of_section(const struct reading *reading, int index)
{
    if (index >= SW_SETTING_COUNT)
        return sw_setting_rule_slot(index) == reading->rule;
    return reading->rule == SW_NO_RULE && strcmp(sw_setting_at(index).section, reading->section) == 0;
}

static void refuse_key(struct reading *reading, const char *key)
{
    const struct sw_settings *settings = &reading->configuration->settings;
    struct sw_nearest nearest = {.typed = key};
    int here = 0, best = 0;
    /* Among equally near keys, one of this section wins. */
    for (int elsewhere = 0; elsewhere < 2; elsewhere++)
        for (int index = 0; index < (elsewhere ? sw_rule_setting(1, 0) : SW_SETTING_LIMIT); index++)
            if ((elsewhere || is_of_section(reading, index)) &&
                sw_nearest_offer(&nearest, sw_setting_at(index).key)) {
                best = index;
                here = elsewhere ? here : index;
            }
    bool of_any_rule = best >= SW_SETTING_COUNT && best != here;
    fault(reading, "unknown key \"%.80s\" in [%s]; the nearest is \"%s\" in [%s]", key,
          sw_section_name(settings, here).text, nearest.best.text,
          of_any_rule ? "rule NAME" : sw_section_name(settings, best).text);
}

static int find_key(const struct reading *reading, const char *typed)
{
    SW_AUTO_FREE char *key = usual_spelling(typed);
    int found = SW_NO_SETTING;
    for (int index = 0; index < SW_SETTING_LIMIT; index++)
        if (is_of_section(reading, index) && strcmp(sw_setting_at(index).key, key) == 0)
            found = index;
    return found;
}

static void assign(struct reading *reading, int index, const char *value)
{
    struct sw_configuration *configuration = reading->configuration;
    struct sw_origin earlier = configuration->origins[index];
    struct sw_value_text before = sw_setting_value(&configuration->settings, index);
    if (!sw_configuration_set(configuration, index, value, (struct sw_origin){SW_FROM_FILE, reading->line},
                              reading->error))
        reading->faults++;
    else if (earlier.line && strcmp(before.text, sw_setting_value(&configuration->settings, index).text) != 0)
        fault(reading, "[%s] %s is repeated: line %u gives it another value; keep one",
              sw_section_name(&configuration->settings, index).text, sw_setting_at(index).key, earlier.line);
}

static int on_pair(void *context, const char *section, const char *key, const char *no_value)
{
    (void)section, (void)no_value;
    struct reading *reading = context;
    int index = find_key(reading, key);
    if (index == SW_NO_SETTING) {
        refuse_key(reading, key);
        return true;
    }
    SW_AUTO_FREE char *value = sw_format("%s", reading->value);
    struct sw_error cause;
    if (!sw_ini_value_decode(value, sw_ini_syntax_of(index), &cause))
        fault(reading, "[%s] %s: %s", sw_section_name(&reading->configuration->settings, index).text, key,
              cause.text);
    else
        assign(reading, index, value);
    return true;
}

static bool is_empty_or_comment(const char *text)
{
    return strchr("#;", *sw_skip_blanks(text)) != NULL;
}

static bool read_heading(struct reading *reading, const char *line)
{
    const char *end = strchr(line, ']');
    reading->section = NULL;
    reading->rule = SW_NO_RULE;
    if (!end || !is_empty_or_comment(end + 1))
        return false;
    SW_AUTO_FREE char *heading = sw_format("%.*s", (int)(end - line - 1), line + 1);
    sw_trim_blanks(heading);
    const char *rule = rule_name_in(heading);
    if (rule)
        enter_rule(reading, rule);
    else
        enter_section(reading, heading);
    return true;
}

static bool read_pair(struct reading *reading, const char *line)
{
    const char *separator = strpbrk(line, "=:");
    if (!separator)
        return false;
    SW_AUTO_FREE char *key = sw_format("%.*s", (int)(separator - line), line);
    sw_trim_blanks(key);
    SW_AUTO_FREE char *pair = sw_format("%s=", key);
    reading->value = separator + 1;
    return ini_parse_string(pair, on_pair, reading) == 0;
}

static void read_line(struct reading *reading, const char *line)
{
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line = sw_skip_blanks(line);
    if (is_empty_or_comment(line) || strcmp(line, END_OF_FILE_MARK) == 0)
        return;
    bool understood =
        *line == '[' ? read_heading(reading, line) : !reading->section || read_pair(reading, line);
    if (!understood)
        fault(reading, "\"%.80s\" is neither [section] nor key = value", line);
}

bool sw_ini_read_text(struct sw_configuration *configuration, char *text, size_t length,
                      struct sw_error *error)
{
    if (memchr(text, '\0', length))
        return sw_fail_more(error,
                            "%s: it holds NUL bytes, so it is UTF-16, UTF-32 or not text; save it as UTF-8",
                            configuration->ini_path);
    struct reading reading = {configuration, .section = "watch", .rule = SW_NO_RULE, .error = error};
    while (*text && reading.faults < MAX_FAULTS) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        reading.line++;
        read_line(&reading, line);
    }
    return reading.faults == 0;
}
