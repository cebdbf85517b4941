#include "injector/configure/configuration.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzers/report/text.h"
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
                          struct sw_origin origin)
{
    char sentence[512];
    struct sw_phrase fault = sw_phrase_in(sentence, sizeof sentence);
    if (sw_settings_set(&configuration->settings, index, text, &fault)) {
        configuration->origins[index] = origin;
        return true;
    }
    if (origin.source == SW_FROM_ENVIRONMENT && !*text)
        return true; /* as in the agent, an empty variable is an unset one */
    char *where = sw_origin_name(configuration, index, origin);
    struct sw_setting row = sw_setting_at(index);
    if (origin.source == SW_FROM_FILE)
        sw_say("%s: [%s] %s: %s", where, row.section, row.key, sentence);
    else
        sw_say("%s: %s", where, sentence);
    free(where);
    return false;
}

static bool read_variable(struct sw_configuration *configuration, const char *entry)
{
    size_t length = strcspn(entry, "=");
    int index = sw_setting_find(entry, length, SW_AS_VARIABLE);
    if (index != SW_NO_SETTING)
        return sw_configuration_set(configuration, index, entry + length + 1,
                                    (struct sw_origin){.source = SW_FROM_ENVIRONMENT});
    struct sw_nearest nearest = {.typed = entry};
    sw_nearest_offer_settings(&nearest, SW_AS_VARIABLE);
    sw_nearest_offer(&nearest, SW_CONFIG_VARIABLE);
    sw_say("warning: unknown variable %.*s is ignored; the nearest is %s", (int)length, entry,
           nearest.best.text);
    return true;
}

bool sw_configuration_load(const struct sw_arguments *arguments, struct sw_configuration *configuration)
{
    *configuration = (struct sw_configuration){0};
    sw_settings_init(&configuration->settings);

    const char *path = arguments->ini_path ? arguments->ini_path : getenv(SW_CONFIG_VARIABLE);
    bool named = arguments->ini_path || (path && *path);
    bool sound = named ? sw_ini_read_file(configuration, path) : sw_ini_read_default(configuration);
    for (char **entry = environ; *entry; entry++)
        if (sw_setting_variable(*entry))
            sound &= read_variable(configuration, *entry);
    for (int index = 0; index < SW_SETTING_COUNT; index++)
        if (arguments->settings[index])
            sound &= sw_configuration_set(configuration, index, arguments->settings[index],
                                          (struct sw_origin){.source = SW_FROM_FLAG});
    return sound;
}
