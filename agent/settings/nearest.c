#include "agent/settings/nearest.h"

#include <string.h>
#include <sys/param.h>

#include "agent/settings/phrase.h"

/* Counts insertions and deletions only, so that a name with a part left out is still near. */
static size_t distance_between(const char *typed, const char *known)
{
    size_t typed_length = strcspn(typed, "="), known_length = strnlen(known, SW_SETTING_NAME_SIZE);
    size_t common[SW_SETTING_NAME_SIZE + 1] = {0};
    for (size_t i = 0; i < typed_length; i++) {
        size_t diagonal = 0;
        for (size_t j = 1; j <= known_length; j++) {
            size_t above = common[j];
            common[j] = sw_is_word(typed + i, 1, known + j - 1, 1) ? diagonal + 1 : MAX(above, common[j - 1]);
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
    struct sw_phrase best = sw_phrase_in(nearest->best.text, sizeof nearest->best.text);
    sw_phrase_add(&best, known);
    return true;
}
