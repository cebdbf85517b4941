#include "injector/configure/configuration.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/settings/named_rules.h"
#include "analyzers/base/text.h"
#include "injector/configure/ini_file.h"
#include "injector/say.h"

struct sw_value_text sw_setting_value(const struct sw_settings *settings, int index)
{
    struct sw_value_text value;
    struct sw_phrase phrase = sw_phrase_in(value.text, sizeof value.text);
    sw_settings_format(settings, index, &phrase);
    return value;
}

struct sw_value_text sw_setting_allowed(int index)
{
    struct sw_value_text allowed;
    struct sw_phrase phrase = sw_phrase_in(allowed.text, sizeof allowed.text);
    struct sw_setting row = sw_setting_at(index);
    row.type->describe(row.type, row.range, &phrase);
    return allowed;
}

bool sw_setting_is_for_actions(int index)
{
    while (sw_setting_at(index).parent != SW_NO_SETTING)
        index = sw_setting_at(index).parent;
    return index == SW_SETTING_watch_command || index == SW_SETTING_watch_signal ||
           index == SW_SETTING_watch_timeout;
}

struct sw_name sw_section_name(const struct sw_settings *settings, int index)
{
    struct sw_name name;
    bool named = index >= SW_SETTING_COUNT;
    snprintf(name.text, sizeof name.text, "%s%s", named ? "rule " : sw_setting_at(index).section,
             named ? sw_named_rule_name(settings, sw_setting_rule_slot(index)) : "");
    return name;
}

char *sw_origin_name(const struct sw_configuration *configuration, int index, struct sw_origin origin)
{
    if (origin.source == SW_FROM_DEFAULT)
        return sw_format("default");
    if (origin.source == SW_FROM_FILE)
        return sw_format("%s:%u", configuration->ini_path, origin.line);
    enum sw_spelling spelling = origin.source == SW_FROM_FLAG ? SW_AS_FLAG : SW_AS_VARIABLE;
    return sw_format("%s", sw_setting_name(index, spelling).text);
}

bool sw_configuration_set(struct sw_configuration *configuration, int index, const char *text,
                          struct sw_origin origin, struct sw_error *error)
{
    char sentence[512];
    struct sw_phrase fault = sw_phrase_in(sentence, sizeof sentence);
    if (sw_settings_set(&configuration->settings, index, text, &fault)) {
        configuration->origins[index] = origin;
        return true;
    }
    if (origin.source == SW_FROM_ENVIRONMENT && !*text)
        return true; /* as in the agent, an empty variable is an unset one */
    SW_AUTO_FREE char *where = sw_origin_name(configuration, index, origin);
    struct sw_setting row = sw_setting_at(index);
    if (origin.source == SW_FROM_FILE)
        return sw_fail_more(error, "%s: [%s] %s: %s", where,
                            sw_section_name(&configuration->settings, index).text, row.key, sentence);
    return sw_fail_more(error, "%s: %s", where, sentence);
}

static bool read_variable(struct sw_configuration *configuration, const char *entry, struct sw_error *error)
{
    size_t length = strcspn(entry, "=");
    char cause[160];
    struct sw_phrase fault = sw_phrase_in(cause, sizeof cause);
    int index = sw_setting_claim(entry, length, SW_AS_VARIABLE, &fault);
    if (*cause)
        return sw_fail_more(error, "%.*s: %s", (int)length, entry, cause);
    if (index != SW_NO_SETTING)
        return sw_configuration_set(configuration, index, entry + length + 1,
                                    (struct sw_origin){.source = SW_FROM_ENVIRONMENT}, error);
    struct sw_nearest nearest = {.typed = entry};
    sw_nearest_offer_settings(&nearest, SW_AS_VARIABLE);
    sw_nearest_offer(&nearest, SW_CONFIG_VARIABLE);
    sw_say("warning: unknown variable %.*s is ignored; the nearest is %s", (int)length, entry,
           nearest.best.text);
    return true;
}

/* A missing key has no origin, so the message gives that of another key of the rule. */
static bool check_rule(const struct sw_configuration *configuration, int slot, struct sw_error *error)
{
    char sentence[512];
    struct sw_phrase fault = sw_phrase_in(sentence, sizeof sentence);
    int index = sw_named_rule_check(&configuration->settings, slot, &fault);
    if (index == SW_NO_SETTING)
        return true;
    for (int key = 0; key < SW_RULE_KEY_COUNT && configuration->origins[index].source == SW_FROM_DEFAULT;
         key++)
        index = sw_rule_setting(slot, key);
    SW_AUTO_FREE char *where = sw_origin_name(configuration, index, configuration->origins[index]);
    return sw_fail_more(error, "%s: [%s]: %s", where, sw_section_name(&configuration->settings, index).text,
                        sentence);
}

bool sw_configuration_load(const struct sw_arguments *arguments, struct sw_configuration *configuration,
                           struct sw_error *error)
{
    *configuration = (struct sw_configuration){0};
    *error = (struct sw_error){0};
    sw_settings_init(&configuration->settings);

    const char *path = arguments->ini_path ? arguments->ini_path : getenv(SW_CONFIG_VARIABLE);
    bool named = arguments->ini_path || (path && *path);
    bool sound =
        named ? sw_ini_read_file(configuration, path, error) : sw_ini_read_default(configuration, error);
    for (char **entry = environ; *entry; entry++)
        if (sw_setting_variable(*entry))
            sound &= read_variable(configuration, *entry, error);
    for (int index = 0; index < SW_SETTING_LIMIT; index++)
        if (arguments->settings[index])
            sound &= sw_configuration_set(configuration, index, arguments->settings[index],
                                          (struct sw_origin){.source = SW_FROM_FLAG}, error);
    /* After a bad value, its key would only seem to be missing. */
    bool checks_rules = sound && arguments->applies_rules;
    for (int slot = 0; checks_rules && slot < sw_named_rule_count(); slot++)
        sound &= check_rule(configuration, slot, error);
    return sound;
}
