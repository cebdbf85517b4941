/* Who may ask: the bearer token, and the names that a request may call the server by. Context: tool. */
#pragma once
#include <stddef.h>

#include "agent/settings/settings.h"
#include "analyzers/base/error.h"
#include "injector/serve/address.h"

#define SW_TOKEN_SIZE 1024

struct sw_guard {
    char token[SW_TOKEN_SIZE]; /* filled up with zeros; empty for none */
    const char *hosts;         /* globs, separated by commas */
    struct in6_addr listening;
};

/* Takes the token from the file or, if that is NULL, from the variable. */
bool sw_guard_load_token(struct sw_guard *guard, const char *path, struct sw_error *error);

/* The value of the Authorization header, or NULL. The time taken tells nothing of the token. */
bool sw_guard_takes_authorization(const struct sw_guard *guard, const char *header);
/* The value of the Host header, and the address that the client connected to. Any port will do, since
 * tunnels and containers change it. */
bool sw_guard_takes_host(const struct sw_guard *guard, const char *header, const struct in6_addr *called);
