#include "agent/settings/texts.h"

#include <string.h>

static char kept[128 * 1024]; /* only the pages in use take memory */
static size_t used;

const char *sw_text_keep(const char *text, size_t length)
{
    if (!length)
        return "";
    for (const char *at = kept; at < kept + used; at += strlen(at) + 1)
        if (strlen(at) == length && memcmp(at, text, length) == 0)
            return at;
    if (length >= sizeof kept - used)
        return NULL;
    char *copy = memcpy(kept + used, text, length);
    copy[length] = '\0';
    used += length + 1;
    return copy;
}

void sw_texts_forget(void)
{
    used = 0;
}
