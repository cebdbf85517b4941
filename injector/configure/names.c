#include "injector/configure/names.h"

#include <stdio.h>
#include <string.h>

struct sw_name sw_setting_name(int index, enum sw_spelling spelling)
{
    struct sw_name name;
    struct sw_phrase phrase = sw_phrase_in(name.text, sizeof name.text);
    sw_setting_spell(index, spelling, &phrase);
    return name;
}

/* If what was typed begins as the key of a named rule does, offers each key of that rule. */
static void offer_rule_keys(struct sw_nearest *nearest, enum sw_spelling spelling)
{
    const char *prefix = spelling == SW_AS_FLAG ? "--rule-" : "SELFWATCH_RULE_", *typed = nearest->typed;
    char separator = prefix[strlen(prefix) - 1];
    const char *last = memrchr(typed, separator, strcspn(typed, "="));
    if (strncmp(typed, prefix, strlen(prefix)) != 0 || last < typed + strlen(prefix))
        return;
    for (int key = 0; key < SW_RULE_KEY_COUNT; key++) {
        struct sw_name known, other = sw_setting_name(sw_rule_setting(0, key), spelling);
        snprintf(known.text, sizeof known.text, "%.*s%s", (int)(last - typed), typed,
                 strrchr(other.text, separator));
        sw_nearest_offer(nearest, known.text);
    }
}

void sw_nearest_offer_settings(struct sw_nearest *nearest, enum sw_spelling spelling)
{
    offer_rule_keys(nearest, spelling);
    for (int index = 0; index < SW_SETTING_COUNT; index++)
        sw_nearest_offer(nearest, sw_setting_name(index, spelling).text);
}
