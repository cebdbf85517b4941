#include <stdlib.h>
#include <string.h>

#include "agent/settings/named_rules.h"
#include "analyzers/base/text.h"
#include "injector/commands.h"
#include "injector/configure/configuration.h"
#include "injector/configure/ini_value.h"
#include "injector/launch/agent_path.h"
#include "injector/say.h"

enum { AS_VARIABLES };
static const struct sw_flag flags[] = {
    [AS_VARIABLES] = {"--env", 0, NULL, "print the variables that preload the agent with these settings"},
    {0},
};

static void print_key(const struct sw_configuration *configuration, int index)
{
    struct sw_setting row = sw_setting_at(index);
    /* Written out, an inherited value would no longer follow [watch]. */
    bool inherited = row.parent != SW_NO_SETTING && !configuration->settings.given[index];
    if (inherited) {
        printf("\n# As in [%s], unless set here.\n# ", sw_setting_at(row.parent).section);
    } else {
        SW_AUTO_FREE char *origin = sw_origin_name(configuration, index, configuration->origins[index]);
        printf("\n# %s (%s)\n# from: ", row.help, sw_setting_allowed(index).text);
        sw_text_write(stdout, origin, SW_TEXT_PLAIN);
        putchar('\n');
    }
    struct sw_value_text value = sw_setting_value(&configuration->settings, index);
    printf("%s =%s", row.key, *value.text ? " " : "");
    sw_ini_value_write(stdout, value.text, sw_ini_syntax_of(index));
    putchar('\n');
}

static bool same_section(int one, int other)
{
    return strcmp(sw_setting_at(one).section, sw_setting_at(other).section) == 0;
}

static void print_ini(const struct sw_configuration *configuration)
{
    bool printed[SW_SETTING_COUNT] = {0};
    puts("# Settings of selfwatch. A flag beats the environment, which beats this file.");
    for (int first = 0; first < SW_SETTING_COUNT; first++) {
        if (printed[first])
            continue;
        printf("\n[%s]\n", sw_setting_at(first).section);
        for (int index = first; index < SW_SETTING_COUNT; index++)
            if (same_section(first, index)) {
                print_key(configuration, index);
                printed[index] = true;
            }
    }
    for (int slot = 0; slot < sw_named_rule_count(); slot++) {
        printf("\n[rule %s]\n", sw_named_rule_name(&configuration->settings, slot));
        for (int key = SW_RULE_KEY_name + 1; key < SW_RULE_KEY_COUNT; key++)
            print_key(configuration, sw_rule_setting(slot, key));
    }
}

/* Quotes only where a shell needs it, so that `env $(...)` works for ordinary values. */
static void print_variable(const char *name, const char *value)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    const char *quote = value[strspn(value, plain)] ? "'" : "";
    printf("%s=%s", name, quote);
    for (; *value; value++)
        if (*value == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*value);
    puts(quote);
}

static int print_variables(const struct sw_settings *settings)
{
    struct sw_error error;
    SW_AUTO_FREE char *preload = sw_agent_preload_list(&error);
    if (!preload)
        return sw_refuse_error(&error);
    print_variable("LD_PRELOAD", preload);
    for (int index = 0; index < SW_SETTING_LIMIT; index++)
        if (settings->given[index] && !sw_setting_is_for_actions(index))
            print_variable(sw_setting_name(index, SW_AS_VARIABLE).text,
                           sw_setting_value(settings, index).text);
    return 0;
}

static int config(const struct sw_arguments *arguments)
{
    struct sw_configuration configuration;
    struct sw_error error;
    if (!sw_configuration_load(arguments, &configuration, &error))
        return sw_refuse_error(&error);
    if (arguments->flags[AS_VARIABLES])
        return print_variables(&configuration.settings);
    print_ini(&configuration);
    return 0;
}

const struct sw_command sw_command_config = {
    .name = "config",
    .operands = "",
    .help = "Print the settings in force as an ini file, with where each came from",
    .flags = flags,
    .takes_settings = true,
    .run = config,
};
