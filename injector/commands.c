#include "injector/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/text.h"
#include "injector/say.h"

#define COMMAND_ROW(name) &sw_command_##name,
const struct sw_command *const sw_commands[] = {SW_COMMANDS(COMMAND_ROW) NULL};

static void print_option(char *spelling, const char *help)
{
    printf("  %-28s %s", spelling, help);
    free(spelling);
}

static void print_flags(const struct sw_flag *flag)
{
    for (; flag && flag->name; flag++) {
        const char letter[] = {'-', flag->letter, ',', ' ', '\0'};
        print_option(sw_format("%s%s %s", flag->letter ? letter : "", flag->name,
                               flag->placeholder ? flag->placeholder : ""),
                     flag->help);
        putchar('\n');
    }
}

static void print_settings(void)
{
    puts("\nSettings (--cpu-hz is also SELFWATCH_CPU_HZ, and hz under [cpu] in selfwatch.ini):");
    for (int index = 0; index < SW_PLAIN_SETTING_COUNT; index++) {
        if (index == SW_SETTING_watch_output)
            continue; /* listed above, as -o */
        struct sw_setting row = sw_setting_at(index);
        print_option(sw_format("%s %s", sw_setting_name(index, SW_AS_FLAG).text, row.type->placeholder),
                     row.help);
        printf(" [%s]\n", *row.initial ? row.initial : "none");
    }
    for (int key = 0; key < SW_KIND_SETTING_COUNT; key++) {
        struct sw_setting row = sw_setting_at(SW_PLAIN_SETTING_COUNT + key);
        print_option(sw_format("--KIND-%s %s", row.key, row.type->placeholder), "the same as ");
        printf("--%s, for one kind of incident\n", row.key);
    }
    puts("\nA threshold of your own ([rule NAME] in selfwatch.ini), which also takes the keys of a kind:");
    for (int key = 0; key < SW_RULE_OWN_KEY_COUNT; key++) {
        struct sw_setting row = sw_setting_at(sw_rule_setting(0, key));
        print_option(sw_format("--rule-NAME-%s %s", row.key, row.type->placeholder), row.help);
        putchar('\n');
    }
    puts("\nKinds of incident:");
    for (int kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        printf("  %-10s %s\n", sw_incidents[kind].name, sw_incidents[kind].help);
    puts("\nEvents:");
    for (int event = 0; event < SW_EVENT_COUNT; event++)
        printf("  %-10s %s\n", sw_events[event].name, sw_events[event].help);
    puts("  Also perf's events by their usual names (page-faults, context-switches, cycles, cache-misses,\n"
         "  LLC-load-misses), and tracepoints as GROUP:NAME.");
}

static void print_options(const struct sw_command *command)
{
    print_flags(command->flags);
    if (command->takes_view)
        print_flags(sw_view_flags);
    if (command->takes_settings)
        print_flags(sw_setting_flags);
    print_flags(sw_common_flags);
    if (command->takes_settings)
        print_settings();
}

static void print_help(const struct sw_command *command)
{
    printf("Usage: selfwatch %s [OPTIONS] %s\n\n%s.\n\nOptions:\n", command->name, command->operands,
           command->help);
    print_options(command);
}

static void print_overview(void)
{
    printf("Usage: selfwatch [run] [OPTIONS] %s\n       selfwatch COMMAND [--help] ...\n\nCommands:\n",
           sw_command_run.operands);
    for (const struct sw_command *const *command = sw_commands; *command; command++)
        printf("  %-10s %s\n", (*command)->name, (*command)->help);
    puts("\nOptions of run:");
    print_options(&sw_command_run);
}

const struct sw_command *sw_command_named(const char *name)
{
    for (const struct sw_command *const *command = sw_commands; name && *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static int check_and_run(const struct sw_command *command, const struct sw_arguments *arguments)
{
    if (arguments->operand_count < command->min_operands)
        return sw_refuse("usage: selfwatch %s [OPTIONS] %s; see selfwatch --help", command->name,
                         command->operands);
    if (arguments->operand_count > command->max_operands)
        return sw_refuse("unexpected argument \"%s\"; see selfwatch %s --help",
                         arguments->operands[command->max_operands], command->name);
    return command->run(arguments);
}

int sw_dispatch(char **words)
{
    const struct sw_command *named = sw_command_named(words[0]);
    const struct sw_command *command = named ? named : &sw_command_run;
    struct sw_arguments arguments;
    struct sw_error error;
    if (!sw_arguments_read(command, words + (named != NULL), &arguments, &error))
        return sw_refuse_error(&error);
    if (arguments.wants_version)
        puts("selfwatch " SW_VERSION);
    else if (arguments.wants_help && named)
        print_help(command);
    else if (arguments.wants_help)
        print_overview();
    else
        return check_and_run(command, &arguments);
    return 0;
}
