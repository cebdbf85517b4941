/* The tables of flags and settings, in the one shape that the writers need. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "packaging/generate/generate.h"

static char *with_spaces(const char *list)
{
    char *words = sw_copy_text(list);
    for (char *at = words; (at = strpbrk(at, ",|"));)
        *at = ' ';
    return words;
}

/* "yes|no" lists its choices; "NAME|TID" does not. */
static char *choices_in(const char *placeholder)
{
    return placeholder && islower(*placeholder) && strchr(placeholder, '|') ? with_spaces(placeholder) : NULL;
}

static char *choices_from(const struct sw_command *command, int flag)
{
    char *words = NULL;
    const char *word;
    for (size_t i = 0; command && command->choice && (word = command->choice(flag, i)); i++) {
        char *more = words ? sw_format("%s %s", words, word) : sw_copy_text(word);
        free(words);
        words = more;
    }
    return words;
}

/* The first slot stands for every [rule NAME]. */
static struct sw_option option_of_setting(int index)
{
    struct sw_setting row = sw_setting_at(index);
    return (struct sw_option){
        .name = index < SW_SETTING_COUNT ? sw_copy_text(sw_setting_name(index, SW_AS_FLAG).text)
                                         : sw_format("--rule-NAME-%s", row.key),
        .placeholder = row.type->placeholder,
        .help = row.help,
        .choices =
            row.type == &sw_type_CHOICE ? with_spaces(row.range.min) : choices_in(row.type->placeholder),
    };
}

static void free_option(struct sw_option *option)
{
    free(option->name);
    free(option->choices);
}

/* Of two options with one name the first wins, as it does in the parser. */
static void add(struct sw_options *options, struct sw_option option)
{
    SW_EACH(earlier, &options->rows)
        if (strcmp(earlier->name, option.name) == 0) {
            free_option(&option);
            return;
        }
    *SW_PUSH(&options->rows) = option;
}

/* `owner` is NULL for a table that commands share. */
static void add_flags(struct sw_options *options, const struct sw_flag *flags, const struct sw_command *owner)
{
    for (int row = 0; flags && flags[row].name; row++) {
        const struct sw_flag *flag = &flags[row];
        char *choices = choices_from(owner, row);
        add(options, (struct sw_option){sw_copy_text(flag->name), flag->letter, flag->placeholder, flag->help,
                                        choices ? choices : choices_in(flag->placeholder)});
    }
}

struct sw_options sw_options_of(const struct sw_command *command)
{
    struct sw_options options = {0};
    add_flags(&options, sw_common_flags, NULL);
    add_flags(&options, command->flags, command);
    add_flags(&options, command->takes_view ? sw_view_flags : NULL, NULL);
    add_flags(&options, command->takes_settings ? sw_setting_flags : NULL, NULL);
    for (int index = 0; index < sw_rule_setting(1, 0); index++) {
        const char *key = sw_setting_at(index).key;
        if (command->takes_settings ||
            (command->takes_key && sw_word_position(command->takes_key, key, strlen(key)) >= 0))
            add(&options, option_of_setting(index));
    }
    return options;
}

void sw_options_free(struct sw_options *options)
{
    SW_EACH(option, &options->rows)
        free_option(option);
    free(options->rows.items);
}

void sw_each_section(void (*visit)(const char *section))
{
    for (int index = 0; index < SW_SETTING_COUNT; index++) {
        const char *section = sw_setting_at(index).section;
        int first = 0;
        while (strcmp(sw_setting_at(first).section, section) != 0)
            first++;
        if (first == index)
            visit(section);
    }
}

const char *sw_section_help(const char *section)
{
    for (int kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        if (strcmp(sw_incidents[kind].name, section) == 0)
            return sw_incidents[kind].help;
    return NULL;
}
