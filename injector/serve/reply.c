#include "injector/serve/reply.h"

#include <stdarg.h>

#include "analyzers/base/text.h"

struct sw_reply sw_refusal(enum sw_http_status status, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    struct sw_reply reply = {.status = status, .type = SW_TYPE_TEXT};
    FILE *out = sw_text_stream(&reply.body, &reply.size);
    sw_text_line(out, "%s", line);
    fclose(out);
    return reply;
}
