#include "injector/configure/flags.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/base/memory.h"
#include "injector/commands.h"

enum { HELP, VERSION };
const struct sw_flag sw_common_flags[] = {
    [HELP] = {"--help", 'h', NULL, "print this help"},
    [VERSION] = {"--version", 0, NULL, "print the version"},
    {0},
};

enum { OUTPUT, CONFIG };
const struct sw_flag sw_setting_flags[] = {
    [OUTPUT] = {"--output", 'o', "DIR", "the output directory; otherwise ./selfwatch-PROGRAM-DATE-TIME"},
    [CONFIG] = {"--config", 'c', "FILE",
                "the ini file; otherwise " SW_CONFIG_VARIABLE ", then ./selfwatch.ini"},
    {0},
};

static bool is_long(const char *word)
{
    return word[1] == '-';
}

static int find_flag(const struct sw_flag *flags, const char *word)
{
    size_t length = strcspn(word, "=");
    for (int row = 0; flags && flags[row].name; row++) {
        const struct sw_flag *flag = &flags[row];
        if (is_long(word) ? strlen(flag->name) == length && strncmp(flag->name, word, length) == 0
                          : word[1] == flag->letter && (flag->placeholder || !word[2]))
            return row;
    }
    return -1;
}

/* Reads --name=VALUE, --name VALUE, -nVALUE or -n VALUE, leaving the cursor on the last word used. */
static bool take_value(char ***cursor, const char *placeholder, const char **value, struct sw_error *error)
{
    const char *word = **cursor;
    const char *attached = is_long(word) ? strchr(word, '=') : word[2] ? word + 1 : NULL;
    if (!placeholder && attached)
        return sw_fail(error, "%.*s takes no value", (int)(attached - word), word);
    *value = !placeholder ? "" : attached ? attached + 1 : *++*cursor;
    return *value || sw_fail(error, "%s needs a value, as in %s %s", word, word, placeholder);
}

/* A flag that takes a list adds to it when it is repeated. */
static bool take_own_flag(char ***cursor, const struct sw_flag *flag, int row, struct sw_arguments *arguments,
                          struct sw_error *error)
{
    static char *lists[SW_MAX_FLAGS];
    const char *earlier = arguments->flags[row];
    if (!take_value(cursor, flag->placeholder, &arguments->flags[row], error))
        return false;
    if (earlier && flag->placeholder && strstr(flag->placeholder, ",...")) {
        char *list = sw_format("%s,%s", earlier, arguments->flags[row]);
        free(lists[row]);
        arguments->flags[row] = lists[row] = list;
    }
    return true;
}

static bool fail_unknown(const struct sw_command *command, const char *word, struct sw_error *error)
{
    struct sw_nearest nearest = {.typed = word};
    const struct sw_flag *tables[] = {sw_common_flags, command->flags,
                                      command->takes_view ? sw_view_flags : NULL,
                                      command->takes_settings ? sw_setting_flags : NULL};
    for (size_t i = 0; i < sizeof tables / sizeof(const struct sw_flag *); i++)
        for (const struct sw_flag *flag = tables[i]; flag && flag->name; flag++)
            sw_nearest_offer(&nearest, flag->name);
    if (command->takes_settings)
        sw_nearest_offer_settings(&nearest, SW_AS_FLAG);
    return sw_fail(error, "unknown option %.*s; the nearest is %s (see selfwatch %s --help)",
                   (int)strcspn(word, "="), word, nearest.best.text, command->name);
}

static bool read_option(const struct sw_command *command, char ***cursor, struct sw_arguments *arguments,
                        struct sw_error *error)
{
    const char *word = **cursor;
    int row = find_flag(sw_common_flags, word);
    if (row >= 0) {
        *(row == HELP ? &arguments->wants_help : &arguments->wants_version) = true;
        return true;
    }
    if ((row = find_flag(command->flags, word)) >= 0)
        return take_own_flag(cursor, &command->flags[row], row, arguments, error);
    const char *value = NULL;
    char cause[160];
    struct sw_phrase fault = sw_phrase_in(cause, sizeof cause);
    if (command->takes_view && (row = find_flag(sw_view_flags, word)) >= 0)
        return take_value(cursor, sw_view_flags[row].placeholder, &value, error) &&
               sw_view_set(&arguments->view, row, value, error);
    row = command->takes_key ? sw_setting_claim(word, strcspn(word, "="), SW_AS_FLAG, &fault) : SW_NO_SETTING;
    const char *key = row != SW_NO_SETTING ? sw_setting_at(row).key : NULL;
    if (key && sw_word_position(command->takes_key, key, strlen(key)) >= 0)
        return take_value(cursor, sw_setting_at(row).type->placeholder, &arguments->settings[row], error);
    if (!command->takes_settings)
        return fail_unknown(command, word, error);
    if ((row = find_flag(sw_setting_flags, word)) >= 0)
        return take_value(
            cursor, sw_setting_flags[row].placeholder,
            row == OUTPUT ? &arguments->settings[SW_SETTING_watch_output] : &arguments->ini_path, error);
    if ((row = sw_setting_claim(word, strcspn(word, "="), SW_AS_FLAG, &fault)) != SW_NO_SETTING)
        return take_value(cursor, sw_setting_at(row).type->placeholder, &arguments->settings[row], error);
    return *cause ? sw_fail(error, "%.*s: %s", (int)strcspn(word, "="), word, cause)
                  : fail_unknown(command, word, error);
}

bool sw_arguments_read(const struct sw_command *command, char **words, struct sw_arguments *arguments,
                       struct sw_error *error)
{
    *arguments = (struct sw_arguments){.operands = words, .applies_rules = command->takes_settings};
    bool options_ended = false;
    for (char **cursor = words; *cursor; cursor++) {
        const char *word = *cursor;
        if (options_ended || word[0] != '-' || !word[1]) {
            words[arguments->operand_count++] = *cursor;
            options_ended |= command->takes_program;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!read_option(command, &cursor, arguments, error)) {
            return false;
        }
    }
    words[arguments->operand_count] = NULL;
    return true;
}
