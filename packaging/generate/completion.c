/* The tables of the bash and zsh completions. Both describe a value by the same words, which the templates'
 * _selfwatch_value turns into candidates: a kind such as "file", or "one" or "some" and the choices. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/abi/ring.h"
#include "agent/settings/named_events.h"
#include "packaging/generate/generate.h"

/* The first row that fits counts. */
static const struct {
    const char *placeholder, *value;
    const char *operand_of; /* NULL if it means the same everywhere */
} values[] = {
    {"PID", "process", "attach"}, {"EVENT", "capture", "capture"}, {"PID", "watched", NULL},
    {"EVENT", "event", NULL},     {"EVENTS", "events", NULL},      {"KINDS", "kinds", NULL},
    {"SIGNAL", "signal", NULL},   {"PROGRAM", "program", NULL},    {"DIR", "folder", NULL},
    {"FILE", "file", NULL},       {"INPUT", "file", NULL},         {"OLD", "file", NULL},
    {"NEW", "file", NULL},        {"COUNTER", "counter", NULL},
};

static const char *value_of(const char *placeholder, const char *operand_of)
{
    for (size_t i = 0; i < SW_COUNT_OF(values); i++)
        if (strcmp(values[i].placeholder, placeholder) == 0 &&
            (!values[i].operand_of || strcmp(values[i].operand_of, operand_of) == 0))
            return values[i].value;
    return "text";
}

static void put_value(const struct sw_option *option)
{
    if (option->choices)
        printf("%s %s", strstr(option->placeholder, ",...") ? "some" : "one", option->choices);
    else if (option->placeholder)
        fputs(value_of(option->placeholder, ""), stdout);
}

typedef void operand_writer(const char *placeholder, const char *value, bool repeats);

/* Reads the operands from the usage line, as far as a flag or a program, whose arguments are its own. */
static void each_operand(const struct sw_command *command, operand_writer *write)
{
    char *usage = sw_copy_text(command->operands), *rest = usage;
    for (char *word; (word = strsep(&rest, " []"));) {
        if (!*word || strcmp(word, "--") == 0)
            continue;
        if (*word == '-')
            break;
        char *dots = strstr(word, "...");
        if (dots)
            *dots = '\0';
        write(word, value_of(word, command->name), dots != NULL);
        if (command->takes_program)
            break;
    }
    free(usage);
}

static void lists(void)
{
    printf("    local rings=%s/%s thread_dump=%s\n    local -a event_names=(", SW_SHM_DIRECTORY,
           SW_RING_PREFIX, SW_THREAD_DUMP_NAME);
    for (int event = 0; event < SW_EVENT_COUNT; event++)
        printf(" %s", sw_events[event].name);
    fputs(" )\n    local -a perf_names=(", stdout);
    for (size_t i = 0; sw_perf_event_at(i); i++)
        printf("%s%s", i % 4 ? " " : "\n        ", sw_perf_event_at(i));
    fputs(" )\n    local -a kind_names=(", stdout);
    for (int kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        printf(" %s", sw_incidents[kind].name);
    fputs(" )\n    local -a counter_names=(", stdout);
    for (int counter = 0; counter < SW_COUNTER_COUNT; counter++)
        printf("%s%s", counter % 4 ? " " : "\n        ", sw_counters[counter].name);
    puts(" )");
}

static void bash_commands(void)
{
    fputs("    local -a commands=(", stdout);
    for (const struct sw_command *const *command = sw_commands; *command; command++)
        printf(" %s", (*command)->name);
    puts(" )");
}

static void put_bash_operand(const char *placeholder, const char *value, bool repeats)
{
    (void)placeholder;
    printf("        %s(%s)\n", repeats ? "further=" : "operands+=", value);
}

static void put_bash_option(const char *name, const struct sw_option *option)
{
    printf("            [%s]='", name);
    put_value(option);
    puts("'");
}

static void bash_cases(void)
{
    for (const struct sw_command *const *command = sw_commands; *command; command++) {
        printf("    %s)\n", (*command)->name);
        each_operand(*command, put_bash_operand);
        if ((*command)->takes_program)
            puts("        takes_program=yes");
        puts("        options=(");
        struct sw_options options = sw_options_of(*command);
        SW_EACH(option, &options.rows) {
            put_bash_option(option->name, option);
            if (option->letter)
                put_bash_option((char[]){'-', option->letter, '\0'}, option);
        }
        sw_options_free(&options);
        puts("        ) ;;");
    }
}

/* Between single quotes, with a backslash before each of `special`. */
static void put_quoted(const char *text, const char *special)
{
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", stdout);
        else if (*text != '`')
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void zsh_commands(void)
{
    for (const struct sw_command *const *command = sw_commands; *command; command++) {
        printf("        '%s:", (*command)->name);
        put_quoted((*command)->help, "\\");
        puts("'");
    }
}

static void put_zsh_operand(const char *placeholder, const char *value, bool repeats)
{
    if (strcmp(value, "program") != 0)
        printf("            '%s:%s:{_selfwatch_value %s}'\n", repeats ? "*" : "", placeholder, value);
    else
        puts("            '(-):PROGRAM:{_selfwatch_value program}'");
}

/* `joint` tells _arguments how the value may be attached. */
static void put_zsh_option(const char *name, const char *joint, const struct sw_option *option)
{
    printf("            '*%s%s[", name, option->placeholder ? joint : "");
    put_quoted(option->help, "\\[]");
    putchar(']');
    if (option->placeholder) {
        putchar(':');
        put_quoted(option->placeholder, "\\:");
        fputs(":{_selfwatch_value ", stdout);
        put_value(option);
        putchar('}');
    }
    puts("'");
}

static void zsh_cases(void)
{
    for (const struct sw_command *const *command = sw_commands; *command; command++) {
        printf("    %s)\n        specs=(\n", (*command)->name);
        each_operand(*command, put_zsh_operand);
        if ((*command)->takes_program)
            puts("            '*::ARGS:_normal'");
        struct sw_options options = sw_options_of(*command);
        SW_EACH(option, &options.rows) {
            put_zsh_option(option->name, "=", option);
            if (option->letter)
                put_zsh_option((char[]){'-', option->letter, '\0'}, "+", option);
        }
        sw_options_free(&options);
        puts("        ) ;;");
    }
}

const struct sw_directive sw_completion_directives[] = {
    {"lists", .write = lists},           {"bash-commands", .write = bash_commands},
    {"bash-cases", .write = bash_cases}, {"zsh-commands", .write = zsh_commands},
    {"zsh-cases", .write = zsh_cases},   {0},
};
