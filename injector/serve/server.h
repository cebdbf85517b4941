/* The HTTP server's loop. It has one thread, so that it can fork. Context: tool. */
#pragma once
#include "injector/serve/routes.h"

/* Says where it listens, and serves until SIGTERM or SIGINT. Returns the exit status. */
int sw_serve(struct sw_site *site, int listener, const struct sw_address *address);
