#include "injector/configure/names.h"

struct sw_name sw_setting_name(int index, enum sw_spelling spelling)
{
    struct sw_name name;
    struct sw_phrase phrase = sw_phrase_in(name.text, sizeof name.text);
    sw_setting_spell(index, spelling, &phrase);
    return name;
}

void sw_nearest_offer_settings(struct sw_nearest *nearest, enum sw_spelling spelling)
{
    for (int index = 0; index < SW_SETTING_COUNT; index++)
        sw_nearest_offer(nearest, sw_setting_name(index, spelling).text);
}
