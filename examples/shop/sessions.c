#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shop.h"

enum { BUCKETS = 64, PAGE_SIZE = 32 * 1024 };

struct session {
    struct session *next;
    unsigned visitor;
    char basket[16 * 1024];
};

static struct session *sessions[BUCKETS];

static struct session *find_session(unsigned visitor)
{
    struct session *session = sessions[visitor % BUCKETS];
    while (session && session->visitor != visitor)
        session = session->next;
    return session;
}

/* The bug: sessions never expire, and a visitor without cookies gets a new one for every page. */
static SHOP_API struct session *open_session(unsigned visitor)
{
    struct session *session = malloc(sizeof *session);
    if (!session)
        abort();
    *session = (struct session){.next = sessions[visitor % BUCKETS], .visitor = visitor};
    sessions[visitor % BUCKETS] = session;
    return session;
}

/* Allocates twice as much as the sessions do, but all of it is freed. */
static SHOP_API char *render_page(const struct session *session)
{
    char *page = malloc(PAGE_SIZE);
    if (!page)
        abort();
    snprintf(page, PAGE_SIZE, "<h1>Welcome, visitor %u</h1><p>%s</p>", session->visitor, session->basket);
    return page;
}

size_t serve_visitor(unsigned visitor, bool accepts_cookies)
{
    struct session *session = accepts_cookies ? find_session(visitor) : NULL;
    char *page = render_page(session ? session : open_session(visitor));
    size_t size = strlen(page);
    free(page);
    return size;
}
