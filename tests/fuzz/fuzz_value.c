/* Any text as the value of every setting. It is refused with a cause, or has a spelling that reads back. */
#include <string.h>

#include "agent/settings/texts.h"
#include "analyzers/base/memory.h"
#include "injector/configure/configuration.h"
#include "tests/fuzz/fuzz.h"

static void try_setting(int index, const char *text)
{
    static struct sw_settings settings;
    char cause[512];
    struct sw_phrase fault = sw_phrase_in(cause, sizeof cause);
    if (!sw_settings_set(&settings, index, text, &fault)) {
        REQUIRE(cause[0]);
        return;
    }
    struct sw_value_text spelt = sw_setting_value(&settings, index);
    REQUIRE(sw_settings_set(&settings, index, spelt.text, &fault));
    REQUIRE(strcmp(sw_setting_value(&settings, index).text, spelt.text) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = sw_copy(data, size);
    sw_texts_forget();
    for (int index = 0; index < SW_PLAIN_SETTING_COUNT; index++)
        try_setting(index, text);
    for (int key = 0; key < SW_RULE_OWN_KEY_COUNT; key++)
        try_setting(sw_rule_setting(0, key), text);
    free(text);
    return 0;
}
