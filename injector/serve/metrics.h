/* What Prometheus asks for. Context: tool. */
#pragma once
#include "injector/serve/fleet.h"
#include "injector/serve/reply.h"

/* The text format, version 0.0.4. */
struct sw_reply sw_metrics_reply(struct sw_fleet *fleet);

/* A target for each process, as HTTP service discovery wants them. `host` is what the client called us. */
struct sw_reply sw_targets_reply(const struct sw_fleet *fleet, const char *host);
