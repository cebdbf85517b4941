/* Decides what a request gets. Context: tool. */
#pragma once
#include "injector/serve/followers.h"
#include "injector/serve/guard.h"

/* A header or an argument that is absent is NULL. */
struct sw_http_request {
    uint64_t ticket;
    const char *method, *path;
    const char *host, *authorization;
    const char *pid, *seconds;
    bool has_body, has_long_target;
    bool is_ambiguous; /* it has a NUL, or gives two values for one thing */
    struct in6_addr called;
};

struct sw_site {
    struct sw_guard guard;
    struct sw_fleet fleet;
    struct sw_followers followers;
};

/* A status of 0 means that the followers will deliver the reply. */
struct sw_reply sw_route(struct sw_site *site, const struct sw_http_request *request);
