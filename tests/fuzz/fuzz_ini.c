/* Any text as an ini file, and as a value that is written to one. */
#include <string.h>

#include "agent/settings/named_rules.h"
#include "agent/settings/texts.h"
#include "analyzers/base/memory.h"
#include "injector/configure/ini_file.h"
#include "injector/configure/ini_value.h"
#include "tests/fuzz/fuzz.h"

/* It is refused with a cause or is complete, and its keys reach the agent as they are. */
static void check_rule(struct sw_settings *settings, int slot)
{
    char cause[512];
    struct sw_phrase fault = sw_phrase_in(cause, sizeof cause);
    REQUIRE((sw_named_rule_check(settings, slot, &fault) == SW_NO_SETTING) == !cause[0]);
    for (int index = sw_rule_setting(slot, 0); index < sw_rule_setting(slot + 1, 0); index++) {
        struct sw_name variable = sw_setting_name(index, SW_AS_VARIABLE);
        struct sw_value_text value = sw_setting_value(settings, index);
        REQUIRE(sw_setting_claim(variable.text, strlen(variable.text), SW_AS_VARIABLE, &fault) == index);
        REQUIRE(sw_settings_set(settings, index, value.text, &fault));
        REQUIRE(strcmp(sw_setting_value(settings, index).text, value.text) == 0);
    }
}

static void read_as_file(const uint8_t *data, size_t size)
{
    static struct sw_configuration configuration;
    configuration = (struct sw_configuration){.ini_path = "fuzz.ini"};
    sw_texts_forget();
    sw_named_rules_forget();
    sw_settings_init(&configuration.settings);
    char *text = sw_copy(data, size);
    sw_ini_read_text(&configuration, text, size, &(struct sw_error){0});
    free(text);
    for (int slot = 0; slot < sw_named_rule_count(); slot++)
        check_rule(&configuration.settings, slot);
}

static void write_and_read_back(const uint8_t *data, size_t size, enum sw_ini_syntax syntax)
{
    char *value = sw_copy(data, size), *written = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&written, &length);
    sw_ini_value_write(out, value, syntax);
    fclose(out);
    REQUIRE(!strpbrk(written, "\n\r\033"));
    REQUIRE(sw_ini_value_decode(written, syntax, NULL));
    REQUIRE(strcmp(written, value) == 0);
    free(written);
    free(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_file(data, size);
    for (enum sw_ini_syntax syntax = SW_INI_WORDS; syntax <= SW_INI_COMMAND; syntax++)
        write_and_read_back(data, size, syntax);
    return 0;
}
