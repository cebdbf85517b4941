/* Fills the templates of the manual page, the completions and the sample ini file from the tool's own tables.
 * Context: the build. Everything is written to standard output. */
#pragma once
#include "analyzers/base/memory.h"
#include "injector/commands.h"

/* A line of a template that reads @NAME@ or @NAME COMMAND@ is replaced by what one of these writes. */
struct sw_directive {
    const char *name;
    void (*write)(void);
    void (*write_for)(const struct sw_command *command);
};

/* Each ends with a row of zeros. */
extern const struct sw_directive sw_manual_directives[], sw_completion_directives[], sw_sample_directives[];

struct sw_option {
    char *name;
    char letter;
    const char *placeholder, *help;
    char *choices; /* separated by spaces; NULL unless the value is one of a few words */
};
struct sw_options {
    SW_ARRAY(struct sw_option) rows;
};

/* Everything that the command accepts, each name once. Those of named rules read --rule-NAME-KEY. */
struct sw_options sw_options_of(const struct sw_command *command);
void sw_options_free(struct sw_options *options);

/* Calls `visit` once for each section of the ini file. */
void sw_each_section(void (*visit)(const char *section));
/* What an incident of the section's kind is, or NULL if the section is no kind's. */
const char *sw_section_help(const char *section);
