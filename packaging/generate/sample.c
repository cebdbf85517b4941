/* The sections of the sample ini file. Every key is commented out, with its default. */
#include <stdio.h>
#include <string.h>

#include "injector/configure/configuration.h"
#include "packaging/generate/generate.h"

static void put_key(struct sw_setting row)
{
    printf("#%s =%s%s\n", row.key, *row.initial ? " " : "", row.initial);
}

static void put_section(const char *section)
{
    printf("\n[%s]\n", section);
    if (sw_section_help(section))
        printf("# An incident when %s.\n", sw_section_help(section));
    bool inherits = false;
    for (int index = 0; index < SW_SETTING_COUNT; index++) {
        struct sw_setting row = sw_setting_at(index);
        if (strcmp(row.section, section) != 0)
            continue;
        if (row.parent == SW_NO_SETTING)
            printf("\n# %s\n# (%s)\n", row.help, sw_setting_allowed(index).text);
        else if (!inherits)
            puts("\n# These follow [watch] until they are set here.");
        inherits = row.parent != SW_NO_SETTING;
        put_key(row);
    }
}

static void sections(void)
{
    sw_each_section(put_section);
}

/* Without `name`, which the heading gives. */
static void rule_section(void)
{
    for (int key = SW_RULE_KEY_name + 1; key < SW_RULE_OWN_KEY_COUNT; key++) {
        int index = sw_rule_setting(0, key);
        printf("#   %-8s %s\n#   %-8s (%s)\n", sw_setting_at(index).key, sw_setting_at(index).help, "",
               sw_setting_allowed(index).text);
    }
}

const struct sw_directive sw_sample_directives[] = {
    {"sections", .write = sections},
    {"rule-section", .write = rule_section},
    {0},
};
