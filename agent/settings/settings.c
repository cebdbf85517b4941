#include "agent/settings/settings.h"

#include <string.h>

#include "agent/abi/facts.h"
#include "agent/abi/functions.h"
#include "agent/abi/run.h"
#include "agent/settings/named_rules.h"
#include "agent/settings/quantity.h"

#define VARIABLE_PREFIX "SELFWATCH_"
#define OTHER_VARIABLES \
    SW_TOKEN_VARIABLE "," SW_RUN_VARIABLE "," SW_CONFIG_VARIABLE "," SW_FUNCTIONS_VARIABLE SW_FACT_VARIABLES
#define MAX_QUOTE_LENGTH 120

#define ROW(owner, section, key, type, initial, min, max, help) \
    {                                                           \
        #section,                                               \
        #key,                                                   \
        &sw_type_##type,                                        \
        initial,                                                \
        {min, max},                                             \
        help,                                                   \
        offsetof(struct owner, section##_##key),                \
        SW_NO_SETTING},
#define PLAIN_ROW(...) ROW(sw_settings, __VA_ARGS__)
static const struct sw_setting plain_rows[] = {SW_SETTINGS(PLAIN_ROW)};
#define RULE_ROW(...) ROW(sw_named_rule, __VA_ARGS__)
static const struct sw_setting rule_rows[] = {SW_RULE_SETTINGS(RULE_ROW)};

#define KIND_ROW(key, type) {SW_SETTING_watch_##key, offsetof(struct sw_kind_settings, key)},
static const struct {
    int parent;
    size_t offset;
} kind_rows[] = {SW_KIND_SETTINGS(KIND_ROW)};

static int kind_setting(int kind, int key)
{
    return SW_PLAIN_SETTING_COUNT + kind * SW_KIND_SETTING_COUNT + key;
}

static struct sw_setting kind_row(int kind, int key)
{
    struct sw_setting row = plain_rows[kind_rows[key].parent];
    row.section = sw_incidents[kind].name;
    row.parent = kind_rows[key].parent;
    row.offset = offsetof(struct sw_settings, kinds) + (size_t)kind * sizeof(struct sw_kind_settings) +
                 kind_rows[key].offset;
    return row;
}

static struct sw_setting rule_row(int slot, int key)
{
    int common = key - SW_RULE_OWN_KEY_COUNT;
    struct sw_setting row = common < 0 ? rule_rows[key] : kind_row(SW_INCIDENT_RULE, common);
    if (common >= 0) {
        row.parent = kind_setting(SW_INCIDENT_RULE, common);
        row.offset = offsetof(struct sw_named_rule, common) + kind_rows[common].offset;
    }
    row.offset += offsetof(struct sw_settings, rules) + (size_t)slot * sizeof(struct sw_named_rule);
    return row;
}

struct sw_setting sw_setting_at(int index)
{
    if (index < SW_PLAIN_SETTING_COUNT)
        return plain_rows[index];
    if (index >= SW_SETTING_COUNT)
        return rule_row(sw_setting_rule_slot(index), (index - SW_SETTING_COUNT) % SW_RULE_KEY_COUNT);
    index -= SW_PLAIN_SETTING_COUNT;
    return kind_row(index / SW_KIND_SETTING_COUNT, index % SW_KIND_SETTING_COUNT);
}

const struct sw_kind_settings *sw_settings_for(const struct sw_settings *settings, enum sw_incident_kind kind,
                                               const char *rule)
{
    int slot = kind == SW_INCIDENT_RULE && rule ? sw_named_rule_find(rule, strlen(rule)) : SW_NO_RULE;
    return slot == SW_NO_RULE ? &settings->kinds[kind] : &settings->rules[slot].common;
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
    if (index >= SW_SETTING_COUNT) {
        spell_word(sw_named_rule_id(sw_setting_rule_slot(index)), spelling, out);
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

int sw_setting_claim(const char *name, size_t length, enum sw_spelling spelling, struct sw_phrase *fault)
{
    int index = sw_setting_find(name, length, spelling);
    const char *prefix = spelling == SW_AS_FLAG ? "--rule-" : VARIABLE_PREFIX "RULE_";
    size_t start = strlen(prefix);
    if (index != SW_NO_SETTING || length < start || memcmp(name, prefix, start) != 0)
        return index;
    for (int key = 0; key < SW_RULE_KEY_COUNT; key++) {
        char buffer[SW_SETTING_NAME_SIZE];
        struct sw_phrase spelt = sw_phrase_in(buffer, sizeof buffer);
        spell_word(rule_row(0, key).key, spelling, &spelt);
        size_t end = length - spelt.length;
        if (spelt.length > length - start || name[end - 1] != prefix[start - 1] ||
            sw_word_position(buffer, name + end, spelt.length) < 0)
            continue;
        if (end == start) {
            sw_phrase_add(fault, "the rule's name is missing, as in ");
            sw_phrase_add(fault, prefix);
            spell_word("NAME_", spelling, fault);
            spell_word(rule_row(0, key).key, spelling, fault);
            return SW_NO_SETTING;
        }
        int slot = sw_named_rule_claim(name + start, end - 1 - start, fault);
        return slot == SW_NO_RULE ? SW_NO_SETTING : sw_rule_setting(slot, key);
    }
    return SW_NO_SETTING;
}

bool sw_setting_variable(const char *entry)
{
    return strncmp(entry, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0 && strchr(entry, '=') &&
           sw_word_position(OTHER_VARIABLES, entry, strcspn(entry, "=")) < 0;
}

static void inherit(struct sw_settings *settings, int index)
{
    if (settings->given[index])
        return;
    struct sw_setting heir = sw_setting_at(index);
    memcpy((char *)settings + heir.offset, (char *)settings + sw_setting_at(heir.parent).offset,
           heir.type->size);
}

static void pass_to_heirs(struct sw_settings *settings, int key)
{
    for (int kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        inherit(settings, kind_setting(kind, key));
    for (int slot = 0; slot < SW_MAX_NAMED_RULES; slot++)
        inherit(settings, sw_rule_setting(slot, SW_RULE_OWN_KEY_COUNT + key));
}

void sw_settings_init(struct sw_settings *settings)
{
    memset(settings, 0, sizeof *settings);
    for (int index = 0; index < sw_rule_setting(0, SW_RULE_OWN_KEY_COUNT); index++) {
        struct sw_setting row = sw_setting_at(index);
        if (row.parent == SW_NO_SETTING)
            row.type->parse(row.type, row.range, row.initial, (char *)settings + row.offset);
    }
    for (int slot = 1; slot < SW_MAX_NAMED_RULES; slot++)
        settings->rules[slot] = settings->rules[0];
    for (int key = 0; key < SW_KIND_SETTING_COUNT; key++)
        pass_to_heirs(settings, key);
}

static void explain(const struct sw_setting *row, const char *text, const char *cause,
                    struct sw_phrase *fault)
{
    size_t length = strlen(text);
    sw_phrase_add(fault, "\"");
    sw_phrase_add_bytes(fault, text, length > MAX_QUOTE_LENGTH ? MAX_QUOTE_LENGTH : length);
    sw_phrase_add(fault, length > MAX_QUOTE_LENGTH ? "...\" is not allowed" : "\" is not allowed");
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
    for (int key = 0; key < SW_KIND_SETTING_COUNT; key++)
        if (index == kind_rows[key].parent || index == kind_setting(SW_INCIDENT_RULE, key))
            pass_to_heirs(settings, key);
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
    sw_phrase_add_bytes(fault, entry, length > MAX_QUOTE_LENGTH ? MAX_QUOTE_LENGTH : length);
    char cause[160];
    struct sw_phrase why_no_rule = sw_phrase_in(cause, sizeof cause);
    int index = sw_setting_claim(entry, length, SW_AS_VARIABLE, &why_no_rule);
    if (index == SW_NO_SETTING) {
        sw_phrase_add(fault, *cause ? " is ignored: " : " is not a setting and is ignored");
        sw_phrase_add(fault, cause);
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
    for (int slot = 0; slot < sw_named_rule_count(); slot++) {
        char sentence[512];
        struct sw_phrase fault = sw_phrase_in(sentence, sizeof sentence);
        sw_phrase_add(&fault, "rule ");
        sw_phrase_add(&fault, sw_named_rule_name(settings, slot));
        sw_phrase_add(&fault, " is off: ");
        if (sw_named_rule_check(settings, slot, &fault) == SW_NO_SETTING)
            continue;
        settings->rules[slot].common.enabled = false;
        if (complain)
            complain(context, sentence);
    }
}
