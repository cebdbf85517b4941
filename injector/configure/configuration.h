/* The settings in force, gathered from the ini file, the environment and the flags.
 * Context: tool. */
#pragma once
#include "analyzers/base/error.h"
#include "injector/configure/flags.h"

enum sw_setting_source { SW_FROM_DEFAULT, SW_FROM_FILE, SW_FROM_ENVIRONMENT, SW_FROM_FLAG };

struct sw_configuration {
    struct sw_settings settings;
    const char *ini_path; /* NULL if none was read */
    struct sw_origin {
        enum sw_setting_source source;
        unsigned line;
    } origins[SW_SETTING_LIMIT];
};

struct sw_value_text {
    char text[SW_SETTING_COMMAND_SIZE];
};

/* Goes on after a fault, so that `error`, which must not be NULL, has a sentence for each. */
bool sw_configuration_load(const struct sw_arguments *arguments, struct sw_configuration *configuration,
                           struct sw_error *error);

/* For a bad value, adds what is wrong and where to `error`, as sw_fail_more does. */
bool sw_configuration_set(struct sw_configuration *configuration, int index, const char *text,
                          struct sw_origin origin, struct sw_error *error);

/* Whether the setting is a key of an action. Such keys stay out of a program's environment: the agent never
 * acts, and a command may hold a secret. */
bool sw_setting_is_for_actions(int index);

/* "cpu" or "rule NAME", as between the brackets. */
struct sw_name sw_section_name(const struct sw_settings *settings, int index);

/* "--cpu-hz", "SELFWATCH_CPU_HZ", "selfwatch.ini:3" or "default", for the caller to free. */
char *sw_origin_name(const struct sw_configuration *configuration, int index, struct sw_origin origin);

struct sw_value_text sw_setting_value(const struct sw_settings *settings, int index);
struct sw_value_text sw_setting_allowed(int index);
