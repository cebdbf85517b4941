/* libmicrohttpd, loaded only by `serve`: with the TLS libraries that it needs, it would slow the start of
 * every other command. Context: tool. */
#pragma once
#include <microhttpd.h>
#include <stdbool.h>

#include "analyzers/base/error.h"

// clang-format off
#define SW_HTTP_FUNCTIONS(X) \
    X(start_daemon) X(stop_daemon) X(get_daemon_info) X(get_timeout) X(run) \
    X(get_connection_info) X(get_connection_values) X(suspend_connection) X(resume_connection) \
    X(create_response_from_buffer) X(add_response_header) X(queue_response) X(destroy_response)
// clang-format on

#define SW_HTTP_POINTER(name) __typeof__(MHD_##name) *(name);
extern struct sw_http_library {
    SW_HTTP_FUNCTIONS(SW_HTTP_POINTER)
} sw_mhd;

bool sw_http_library_load(struct sw_error *error);
