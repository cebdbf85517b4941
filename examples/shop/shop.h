/* A small shop with three bugs, one each in catalog.c, sessions.c and orders.c. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* In a real program these functions would be too large to inline. */
#define SHOP_API __attribute__((noinline))

SHOP_API void load_catalog(void);
/* Returns the number of products whose names hold the word. */
SHOP_API size_t search_catalog(const char *word);

/* Returns the size of the page that the visitor gets. */
SHOP_API size_t serve_visitor(unsigned visitor, bool accepts_cookies);

SHOP_API void place_order(unsigned cents);
SHOP_API void refund_order(unsigned cents);

void sleep_ms(long ms);
