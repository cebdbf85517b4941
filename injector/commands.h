/* The one table of commands. A command is a row here and a file in commands/.
 * Context: tool. */
#pragma once
#include "injector/configure/flags.h"

struct sw_command {
    const char *name;
    const char *operands; /* as the usage line shows them */
    unsigned min_operands, max_operands;
    const char *help;
    const struct sw_flag *flags; /* ends with a row of zeros; may be NULL */
    bool takes_settings;         /* -c, -o and a flag for every setting */
    const char *takes_key;       /* or a flag for just the settings with these keys, between commas */
    bool takes_view;             /* sw_view_flags, for sw_reporter_set_view */
    bool takes_program;          /* options end at the first operand */
    /* For completion: one of the words that a row of `flags` takes, or NULL past the last. May be NULL. */
    const char *(*choice)(int flag, size_t index);
    int (*run)(const struct sw_arguments *arguments);
};

#define SW_COMMANDS(X) \
    X(run)             \
    X(attach)          \
    X(status) X(top) X(capture) X(report) X(diff) X(flame) X(export) X(events) X(serve) X(config) X(doctor)

#define SW_DECLARE_COMMAND(name) extern const struct sw_command sw_command_##name;
SW_COMMANDS(SW_DECLARE_COMMAND)
extern const struct sw_command *const sw_commands[]; /* ends with NULL */

/* NULL if there is none, or `name` is NULL. */
const struct sw_command *sw_command_named(const char *name);

/* Runs the command that the words after the tool's name ask for, and returns the exit status. */
int sw_dispatch(char **words);
