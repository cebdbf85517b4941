#include <stdio.h>
#include <string.h>

#include "shop.h"

enum { PRODUCTS = 20000 };

static char names[PRODUCTS][32];
static unsigned matches[PRODUCTS];

void load_catalog(void)
{
    static const char *const goods[] = {"kettle", "lamp", "chair", "rug"};
    for (unsigned i = 0; i < PRODUCTS; i++)
        snprintf(names[i], sizeof names[i], "%s model %u", goods[i % 4], i);
}

/* The bug: this is quadratic, which nobody notices until a search matches every product. */
static SHOP_API size_t remove_duplicates(unsigned *products, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t earlier = 0;
        while (earlier < kept && products[earlier] != products[i])
            earlier++;
        if (earlier == kept)
            products[kept++] = products[i];
    }
    return kept;
}

size_t search_catalog(const char *word)
{
    size_t count = 0;
    for (unsigned i = 0; i < PRODUCTS; i++)
        if (strstr(names[i], word))
            matches[count++] = i;
    return count > 1 ? remove_duplicates(matches, count) : count;
}
