/* What a request is answered with. Context: tool. */
#pragma once
#include <stddef.h>

#include "analyzers/base/buffer.h"

enum sw_http_status {
    SW_HTTP_OK = 200,
    SW_HTTP_BAD_REQUEST = 400,
    SW_HTTP_UNAUTHORIZED = 401,
    SW_HTTP_FORBIDDEN = 403,
    SW_HTTP_NOT_FOUND = 404,
    SW_HTTP_WRONG_METHOD = 405,
    SW_HTTP_TOO_LARGE = 413,
    SW_HTTP_TARGET_TOO_LONG = 414,
    SW_HTTP_UNAVAILABLE = 503,
};

#define SW_TYPE_TEXT "text/plain; charset=utf-8"
#define SW_TYPE_PROFILE "application/octet-stream"

struct sw_reply {
    enum sw_http_status status; /* 0 while there is none */
    const char *type;
    char *body; /* from malloc */
    size_t size;
};

/* Closes the buffer, whose bytes become the body. */
struct sw_reply sw_reply_of(enum sw_http_status status, const char *type, struct sw_buffer *body);

/* One line of text, made safe. */
struct sw_reply sw_refusal(enum sw_http_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
