#include "injector/configure/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

struct sw_name sw_setting_name(int index, enum sw_spelling spelling)
{
    struct sw_name name;
    struct sw_phrase phrase = sw_phrase_in(name.text, sizeof name.text);
    sw_setting_spell(index, spelling, &phrase);
    return name;
}

/* Counts insertions and deletions only, so that a name with a part left out is still near. */
static size_t distance_between(const char *typed, const char *known)
{
    size_t typed_length = strcspn(typed, "="), known_length = strnlen(known, SW_SETTING_NAME_SIZE);
    size_t common[SW_SETTING_NAME_SIZE + 1] = {0};
    for (size_t i = 0; i < typed_length; i++) {
        size_t diagonal = 0;
        for (size_t j = 1; j <= known_length; j++) {
            size_t above = common[j];
            bool same = tolower((unsigned char)typed[i]) == tolower((unsigned char)known[j - 1]);
            common[j] = same ? diagonal + 1 : MAX(above, common[j - 1]);
            diagonal = above;
        }
    }
    return typed_length + known_length - 2 * common[known_length];
}

bool sw_nearest_offer(struct sw_nearest *nearest, const char *known)
{
    size_t distance = distance_between(nearest->typed, known);
    if (nearest->best.text[0] && distance >= nearest->distance)
        return false;
    nearest->distance = distance;
    snprintf(nearest->best.text, sizeof nearest->best.text, "%s", known);
    return true;
}

void sw_nearest_offer_settings(struct sw_nearest *nearest, enum sw_spelling spelling)
{
    for (int index = 0; index < SW_SETTING_COUNT; index++)
        sw_nearest_offer(nearest, sw_setting_name(index, spelling).text);
}
