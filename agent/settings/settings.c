#include "agent/settings/settings.h"

#include <string.h>

#include "agent/abi/facts.h"
#include "agent/abi/functions.h"
#include "agent/abi/run.h"
#include "agent/settings/quantity.h"

#define VARIABLE_PREFIX "SELFWATCH_"
#define OTHER_VARIABLES SW_RUN_VARIABLE "," SW_CONFIG_VARIABLE "," SW_FUNCTIONS_VARIABLE SW_FACT_VARIABLES
#define LONGEST_QUOTE 120

#define PLAIN_ROW(section, key, type, initial, least, most, help) \
    {#section,                                                    \
     #key,                                                        \
     &sw_type_##type,                                             \
     initial,                                                     \
     {least, most},                                               \
     help,                                                        \
     offsetof(struct sw_settings, section##_##key),               \
     SW_NO_SETTING},
static const struct sw_setting plain_rows[] = {SW_SETTINGS(PLAIN_ROW)};

#define KIND_ROW(key, type) {SW_SETTING_watch_##key, offsetof(struct sw_settings, kinds[0].key)},
static const struct {
    int parent;
    size_t first_offset;
} kind_rows[] = {SW_KIND_SETTINGS(KIND_ROW)};

struct sw_setting sw_setting_at(int index)
{
    if (index < SW_PLAIN_SETTING_COUNT)
        return plain_rows[index];
    size_t kind = (size_t)(index - SW_PLAIN_SETTING_COUNT) / SW_KIND_SETTING_COUNT;
    size_t key = (size_t)(index - SW_PLAIN_SETTING_COUNT) % SW_KIND_SETTING_COUNT;
    struct sw_setting row = plain_rows[kind_rows[key].parent];
    row.section = sw_incidents[kind].name;
    row.parent = kind_rows[key].parent;
    row.offset = kind_rows[key].first_offset + kind * sizeof(struct sw_kind_settings);
    return row;
}

const struct sw_kind_settings *sw_settings_for(const struct sw_settings *settings, enum sw_incident_kind kind,
                                               const char *rule)
{
    (void)rule;
    return &settings->kinds[kind];
}

static void spell_word(const char *word, enum sw_spelling spelling, struct sw_phrase *out)
{
    for (; *word; word++) {
        char letter = *word;
        if (spelling == SW_AS_FLAG && letter == '_')
            letter = '-';
        else if (spelling == SW_AS_VARIABLE && letter >= 'a' && letter <= 'z')
            letter = (char)(letter - 'a' + 'A');
        sw_phrase_add_bytes(out, &letter, 1);
    }
}

void sw_setting_spell(int index, enum sw_spelling spelling, struct sw_phrase *out)
{
    struct sw_setting row = sw_setting_at(index);
    sw_phrase_add(out, spelling == SW_AS_FLAG ? "--" : VARIABLE_PREFIX);
    if (strcmp(row.section, "watch") != 0) {
        spell_word(row.section, spelling, out);
        spell_word("_", spelling, out);
    }
    spell_word(row.key, spelling, out);
}

int sw_setting_find(const char *name, size_t length, enum sw_spelling spelling)
{
    for (int index = 0; index < SW_SETTING_COUNT; index++) {
        char buffer[SW_SETTING_NAME_SIZE];
        struct sw_phrase known = sw_phrase_in(buffer, sizeof buffer);
        sw_setting_spell(index, spelling, &known);
        if (known.length == length && memcmp(buffer, name, length) == 0)
            return index;
    }
    return SW_NO_SETTING;
}

bool sw_setting_variable(const char *entry)
{
    return strncmp(entry, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0 && strchr(entry, '=') &&
           sw_word_position(OTHER_VARIABLES, entry, strcspn(entry, "=")) < 0;
}

static void pass_to_heirs(struct sw_settings *settings, int parent)
{
    const char *value = (const char *)settings + sw_setting_at(parent).offset;
    for (int index = SW_PLAIN_SETTING_COUNT; index < SW_SETTING_COUNT; index++) {
        struct sw_setting heir = sw_setting_at(index);
        if (heir.parent == parent && !settings->given[index])
            memcpy((char *)settings + heir.offset, value, heir.type->size);
    }
}

void sw_settings_init(struct sw_settings *settings)
{
    memset(settings, 0, sizeof *settings);
    for (int index = 0; index < SW_SETTING_COUNT; index++) {
        struct sw_setting row = sw_setting_at(index);
        row.type->parse(row.type, row.range, row.initial, (char *)settings + row.offset);
    }
}

static void explain(const struct sw_setting *row, const char *text, const char *cause,
                    struct sw_phrase *fault)
{
    size_t length = strlen(text);
    sw_phrase_add(fault, "\"");
    sw_phrase_add_bytes(fault, text, length > LONGEST_QUOTE ? LONGEST_QUOTE : length);
    sw_phrase_add(fault, length > LONGEST_QUOTE ? "...\" is not allowed" : "\" is not allowed");
    sw_phrase_add(fault, *cause ? ": " : "");
    sw_phrase_add(fault, cause);
    sw_phrase_add(fault, "; use ");
    row->type->describe(row->type, row->range, fault);
}

bool sw_settings_set(struct sw_settings *settings, int index, const char *text, struct sw_phrase *fault)
{
    struct sw_setting row = sw_setting_at(index);
    const char *cause = row.type->parse(row.type, row.range, text, (char *)settings + row.offset);
    if (cause) {
        explain(&row, text, cause, fault);
        return false;
    }
    settings->given[index] = true;
    pass_to_heirs(settings, index);
    return true;
}

void sw_settings_format(const struct sw_settings *settings, int index, struct sw_phrase *out)
{
    struct sw_setting row = sw_setting_at(index);
    row.type->format(row.type, row.range, (const char *)settings + row.offset, out);
}

/* An empty variable counts as unset, unless the setting can be empty. */
static bool read_variable(struct sw_settings *settings, const char *entry, struct sw_phrase *fault)
{
    size_t length = strcspn(entry, "=");
    const char *value = entry + length + 1;
    int index = sw_setting_find(entry, length, SW_AS_VARIABLE);
    sw_phrase_add_bytes(fault, entry, length > LONGEST_QUOTE ? LONGEST_QUOTE : length);
    if (index == SW_NO_SETTING) {
        sw_phrase_add(fault, " is not a setting and is ignored");
        return false;
    }
    sw_phrase_add(fault, ": ");
    if (sw_settings_set(settings, index, value, fault) || !*value)
        return true;
    sw_phrase_add(fault, "; the default is kept");
    return false;
}

void sw_settings_from_environment(struct sw_settings *settings, char *const *environment,
                                  sw_settings_complaint *complain, void *context)
{
    sw_settings_init(settings);
    for (; environment && *environment; environment++) {
        char sentence[512];
        struct sw_phrase fault = sw_phrase_in(sentence, sizeof sentence);
        if (sw_setting_variable(*environment) && !read_variable(settings, *environment, &fault) && complain)
            complain(context, sentence);
    }
}
