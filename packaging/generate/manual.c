/* The lists of the manual page, in roff. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "injector/configure/configuration.h"
#include "packaging/generate/generate.h"

static SW_ARRAY(const struct sw_command *) described;

/* Text between backquotes is bold. */
static void put(const char *text)
{
    for (bool bold = false; *text; text++)
        if (*text == '`')
            fputs((bold = !bold) ? "\\fB" : "\\fR", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else
            putchar(*text);
}

static void put_in(char font, const char *text)
{
    printf("\\f%c", font);
    put(text);
    fputs("\\fR", stdout);
}

static void put_sentence(const char *text)
{
    bool is_word = isalpha(*text);
    fputs("\\&", stdout); /* a leading dot would be a request */
    if (is_word)
        putchar(toupper(*text));
    put(text + is_word);
    puts(".");
}

static void put_flags(const struct sw_flag *flag)
{
    for (; flag && flag->name; flag++) {
        puts(".TP");
        if (flag->letter)
            printf("\\fB\\-%c\\fR, ", flag->letter);
        put_in('B', flag->name);
        if (flag->placeholder) {
            putchar(' ');
            put_in('I', flag->placeholder);
        }
        fputs("\n\\&", stdout);
        put(flag->help);
        putchar('\n');
    }
}

static void put_usage(const struct sw_command *command)
{
    printf(".SY \"selfwatch %s\"\n[\\fIOPTIONS\\fR] ", command->name);
    put_in('I', command->operands);
    puts("\n.YS");
}

static void title(void)
{
    puts(".TH SELFWATCH 1 \"\" \"selfwatch " SW_VERSION "\" \"User Commands\"");
}

static void synopsis(void)
{
    for (const struct sw_command *const *command = sw_commands; *command; command++)
        put_usage(*command);
}

static void introduce(const struct sw_command *command)
{
    *SW_PUSH(&described) = command;
    printf(".SS %s\n", command->name);
    put_sentence(command->help);
}

static void options(const struct sw_command *command)
{
    put_flags(command->flags);
    if (command->takes_settings)
        puts(".PP\nIt also takes the options under \\fBSETTINGS\\fR.");
    if (command->takes_key) {
        fputs(".PP\nIt also takes the flags of the settings with these keys: \\fB", stdout);
        for (const char *at = command->takes_key; *at; at++)
            printf("%c%s", *at, *at == ',' ? " " : "");
        puts("\\fR.");
    }
    if (command->takes_view)
        printf("%sIt takes the \\fBPROFILE OPTIONS\\fR too.\n",
               command->takes_settings || command->takes_key ? "" : ".PP\n");
}

/* The commands for which the template has no prose. */
static void other_commands(void)
{
    for (const struct sw_command *const *command = sw_commands; *command; command++) {
        bool found = false;
        SW_EACH(earlier, &described)
            found |= *earlier == *command;
        if (!found) {
            introduce(*command);
            options(*command);
        }
    }
}

static void common_options(void)
{
    put_flags(sw_common_flags);
}

static void profile_options(void)
{
    put_flags(sw_view_flags);
}

static void setting_options(void)
{
    put_flags(sw_setting_flags);
}

static void put_setting(int index)
{
    struct sw_setting row = sw_setting_at(index);
    puts(".TP");
    put_in('B', row.key);
    if (index < SW_SETTING_COUNT) {
        fputs(", ", stdout);
        put_in('B', sw_setting_name(index, SW_AS_VARIABLE).text);
        fputs(", ", stdout);
        put_in('B', sw_setting_name(index, SW_AS_FLAG).text);
    }
    putchar(' ');
    put_in('I', row.type->placeholder);
    putchar('\n');
    put_sentence(row.help);
    fputs("Takes ", stdout);
    put(sw_setting_allowed(index).text);
    if (*row.initial) {
        fputs("; by default ", stdout);
        put_in('B', row.initial);
    }
    puts(".");
}

static void put_section(const char *section)
{
    bool has_heading = false;
    for (int index = 0; index < SW_PLAIN_SETTING_COUNT; index++) {
        if (strcmp(sw_setting_at(index).section, section) != 0)
            continue;
        if (!has_heading)
            printf(".SS [%s]\n", section);
        has_heading = true;
        put_setting(index);
    }
}

static void settings(void)
{
    sw_each_section(put_section);
}

static void kind_keys(void)
{
    for (int key = 0; key < SW_KIND_SETTING_COUNT; key++)
        printf(".BR %s %s\n", sw_setting_at(SW_PLAIN_SETTING_COUNT + key).key,
               key + 1 < SW_KIND_SETTING_COUNT ? "," : ".");
}

static void put_term(const char *name, const char *meaning)
{
    puts(".TP 13");
    put_in('B', name);
    fputs("\n\\&", stdout);
    put(meaning);
    putchar('\n');
}

static void rule_keys(void)
{
    for (int key = 0; key < SW_RULE_OWN_KEY_COUNT; key++)
        put_setting(sw_rule_setting(0, key));
}

static void counters(void)
{
    for (int counter = 0; counter < SW_COUNTER_COUNT; counter++)
        put_term(sw_counters[counter].name, sw_counters[counter].help);
}

static void kinds(void)
{
    for (int kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        put_term(sw_incidents[kind].name, sw_incidents[kind].help);
}

static void events(void)
{
    for (int event = 0; event < SW_EVENT_COUNT; event++)
        put_term(sw_events[event].name, sw_events[event].help);
}

const struct sw_directive sw_manual_directives[] = {
    {"title", .write = title},
    {"synopsis", .write = synopsis},
    {"command", .write_for = introduce},
    {"options", .write_for = options},
    {"other-commands", .write = other_commands},
    {"common-options", .write = common_options},
    {"profile-options", .write = profile_options},
    {"setting-options", .write = setting_options},
    {"settings", .write = settings},
    {"kind-keys", .write = kind_keys},
    {"rule-keys", .write = rule_keys},
    {"counters", .write = counters},
    {"kinds", .write = kinds},
    {"events", .write = events},
    {0},
};
