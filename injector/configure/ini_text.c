/* inih is given one line at a time: it reports neither line numbers nor empty sections to its handler. */
#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/report/text.h"
#include "injector/configure/ini_file.h"
#include "injector/configure/ini_value.h"
#include "injector/say.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define END_OF_FILE_MARK "\x1a"
#define MOST_FAULTS 10

struct reading {
    struct sw_configuration *configuration;
    const char *section; /* NULL inside an unknown one */
    unsigned line, faults;
};

static void fault(struct reading *reading, char *sentence)
{
    sw_say("%s:%u: %s", reading->configuration->ini_path, reading->line, sentence);
    reading->faults++;
    free(sentence);
}

static char *usual_spelling(const char *typed)
{
    char *name = sw_format("%s", typed);
    sw_trim(name);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
    return name;
}

static int on_section(void *context, const char *typed, const char *key, const char *value)
{
    (void)key, (void)value;
    struct reading *reading = context;
    char *name = usual_spelling(typed);
    struct sw_nearest nearest = {.typed = name};
    reading->section = NULL;
    for (int index = 0; index < SW_SETTING_COUNT; index++) {
        const char *known = sw_setting_at(index).section;
        sw_nearest_offer(&nearest, known);
        if (strcmp(known, name) == 0)
            reading->section = known;
    }
    if (!reading->section)
        fault(reading, sw_format("unknown section [%s]; the nearest is [%s]", typed, nearest.best.text));
    free(name);
    return true;
}

static void refuse_key(struct reading *reading, const char *key)
{
    struct sw_nearest nearest = {.typed = key};
    const char *home = reading->section;
    /* Among equally near keys, one of this section wins. */
    for (int elsewhere = 0; elsewhere < 2; elsewhere++)
        for (int index = 0; index < SW_SETTING_COUNT; index++) {
            struct sw_setting row = sw_setting_at(index);
            if ((elsewhere || strcmp(row.section, reading->section) == 0) &&
                sw_nearest_offer(&nearest, row.key))
                home = row.section;
        }
    fault(reading, sw_format("unknown key \"%.80s\" in [%s]; the nearest is \"%s\" in [%s]", key,
                             reading->section, nearest.best.text, home));
}

static int find_key(const char *section, const char *typed)
{
    char *key = usual_spelling(typed);
    int found = SW_NO_SETTING;
    for (int index = 0; index < SW_SETTING_COUNT; index++) {
        struct sw_setting row = sw_setting_at(index);
        if (strcmp(row.section, section) == 0 && strcmp(row.key, key) == 0)
            found = index;
    }
    free(key);
    return found;
}

static void assign(struct reading *reading, int index, const char *value)
{
    struct sw_configuration *configuration = reading->configuration;
    struct sw_origin earlier = configuration->origins[index];
    struct sw_value_text before = sw_setting_value(&configuration->settings, index);
    if (!sw_configuration_set(configuration, index, value, (struct sw_origin){SW_FROM_FILE, reading->line}))
        reading->faults++;
    else if (earlier.line && strcmp(before.text, sw_setting_value(&configuration->settings, index).text) != 0)
        fault(reading, sw_format("[%s] %s is repeated: line %u gives it another value; keep one",
                                 reading->section, sw_setting_at(index).key, earlier.line));
}

static int on_pair(void *context, const char *section, const char *key, const char *typed)
{
    (void)section;
    struct reading *reading = context;
    int index = find_key(reading->section, key);
    if (index == SW_NO_SETTING) {
        refuse_key(reading, key);
        return true;
    }
    char *value = sw_format("%s", typed);
    const char *cause = sw_ini_value_decode(value, sw_ini_syntax_of(index));
    if (cause)
        fault(reading, sw_format("[%s] %s: %s", reading->section, key, cause));
    else
        assign(reading, index, value);
    free(value);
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
    if (!end || !is_empty_or_comment(end + 1))
        return false;
    char *with_pair = sw_format("%.*s]\nkey=", (int)(end - line), line);
    int failed_line = ini_parse_string(with_pair, on_section, reading);
    free(with_pair);
    return failed_line == 0;
}

static void read_line(struct reading *reading, const char *line)
{
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line = sw_skip_blanks(line);
    if (is_empty_or_comment(line) || strcmp(line, END_OF_FILE_MARK) == 0)
        return;
    ini_max_line = ini_initial_alloc = (int)strlen(line) + INI_MAX_LINE;
    bool understood = *line == '[' ? read_heading(reading, line)
                                   : !reading->section || ini_parse_string(line, on_pair, reading) == 0;
    if (!understood)
        fault(reading, sw_format("\"%.80s\" is neither [section] nor key = value", line));
}

bool sw_ini_read_text(struct sw_configuration *configuration, char *text, size_t length)
{
    if (memchr(text, '\0', length)) {
        sw_say("%s: it holds NUL bytes, so it is UTF-16, UTF-32 or not text; save it as UTF-8",
               configuration->ini_path);
        return false;
    }
    ini_allow_inline_comments = false; /* inih would cut at a ; inside quotes */
    ini_use_stack = false;
    struct reading reading = {configuration, .section = "watch"};
    while (*text && reading.faults < MOST_FAULTS) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        reading.line++;
        read_line(&reading, line);
    }
    return reading.faults == 0;
}
