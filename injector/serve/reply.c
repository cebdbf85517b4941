#include "injector/serve/reply.h"

#include <stdarg.h>

#include "analyzers/base/text.h"

struct sw_reply sw_reply_of(enum sw_http_status status, const char *type, struct sw_buffer *body)
{
    char *bytes = sw_buffer_close(body);
    return (struct sw_reply){status, type, bytes, body->size};
}

struct sw_reply sw_refusal(enum sw_http_status status, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    struct sw_buffer body;
    FILE *out = sw_buffer_open(&body);
    sw_text_line(out, "%s", line);
    return sw_reply_of(status, SW_TYPE_TEXT, &body);
}
