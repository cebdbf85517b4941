/* The command line.
 * Context: tool. */
#pragma once
#include "analyzers/base/error.h"
#include "injector/configure/names.h"
#include "injector/configure/view_flags.h"

#define SW_MAX_FLAGS 16

struct sw_flag {
    const char *name;        /* "--quiet" */
    char letter;             /* or 0 */
    const char *placeholder; /* NULL if it takes no value */
    const char *help;
};

struct sw_arguments {
    char **operands; /* ends with NULL */
    unsigned operand_count;
    const char *flags[SW_MAX_FLAGS]; /* by row of the command's table: the value, "", or NULL if not given */
    const char *settings[SW_SETTING_LIMIT]; /* NULL if not given */
    const char *ini_path;
    struct sw_view view;
    bool applies_rules; /* so each must be complete; other commands need only what a rule does */
    bool wants_help, wants_version;
};

/* The flags of every command, and of the commands that have settings. */
extern const struct sw_flag sw_common_flags[], sw_setting_flags[];
/* The flags of the commands that write profiles. */
extern const struct sw_flag sw_view_flags[];

struct sw_command;
/* Moves the operands to the front of `words`. */
bool sw_arguments_read(const struct sw_command *command, char **words, struct sw_arguments *arguments,
                       struct sw_error *error);
