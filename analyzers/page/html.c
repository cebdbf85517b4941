#include "analyzers/page/html.h"

#include <stdarg.h>
#include <string.h>

void sw_html(FILE *out, const char *markup, ...)
{
    va_list arguments;
    va_start(arguments, markup);
    for (const char *mark; (mark = strstr(markup, "%s")); markup = mark + strlen("%s")) {
        fwrite(markup, 1, (size_t)(mark - markup), out);
        sw_text_write(out, va_arg(arguments, const char *), SW_TEXT_XML);
    }
    va_end(arguments);
    fputs(markup, out);
}

void sw_html_fill(FILE *out, const char *template, sw_html_filler *fill, const void *context)
{
    for (const char *mark; (mark = strstr(template, "{{"));) {
        const char *name = mark + strlen("{{");
        size_t length = strcspn(name, "}");
        SW_AUTO_FREE char *slot = sw_copy(name, length);
        fwrite(template, 1, (size_t)(mark - template), out);
        fill(out, slot, context);
        template = name + length + strlen("}}");
    }
    fputs(template, out);
}

char *sw_html_data(const char *class_name, json_t *value)
{
    SW_AUTO_FREE char *json = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(12));
    struct sw_buffer html;
    FILE *out = sw_buffer_open(&html);
    sw_html(out, "<script type=\"application/json\" class=\"%s\">", class_name);
    /* Without a '<', nothing in it can end the element or begin a comment. */
    for (const char *rest = json ? json : "null"; *rest;) {
        rest += fwrite(rest, 1, strcspn(rest, "<"), out);
        if (*rest) {
            fputs("\\u003c", out);
            rest++;
        }
    }
    fputs("</script>\n", out);
    json_decref(value);
    return sw_buffer_close(&html);
}
