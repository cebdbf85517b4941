#include "analyzers/draw/svg.h"

#include <stdlib.h>

#include "analyzers/base/text.h"

SW_EMBED(sw_svg_css, "analyzers/draw/svg.css");

enum { TITLE_CHAR_WIDTH = 9 };

void sw_svg_begin(FILE *out, const char *class_name, size_t width, size_t height, const char *style)
{
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"sw-drawing %s\" width=\"%zu\" height=\"%zu\" "
            "viewBox=\"0 0 %zu %zu\">\n<style><![CDATA[\n%s%s]]></style>\n"
            "<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
            class_name, width, height, width, height, sw_svg_css, style);
}

static void write_heading_line(FILE *out, const char *class_name, int y, const char *text, size_t room)
{
    fprintf(out, "<text class=\"%s\" x=\"16\" y=\"%d\">", class_name, y);
    sw_svg_write_fitted(out, text, room);
    fputs("</text>\n", out);
}

void sw_svg_heading(FILE *out, const char *title, const char *subtitle, size_t width)
{
    write_heading_line(out, "heading", 30, title, width / TITLE_CHAR_WIDTH);
    write_heading_line(out, "note", 50, subtitle, (size_t)((double)width / SW_SVG_CHAR_WIDTH));
}

bool sw_svg_end(FILE *out)
{
    fputs("</svg>\n", out);
    return fflush(out) == 0 && !ferror(out);
}

static bool starts_character(char byte)
{
    return ((unsigned char)byte & 0xc0) != 0x80;
}

static size_t count_characters(const char *utf8)
{
    size_t count = 0;
    for (; *utf8; utf8++)
        count += starts_character(*utf8);
    return count;
}

size_t sw_svg_text_length(const char *untrusted)
{
    char *shown = sw_text_safe(untrusted, SW_TEXT_PLAIN);
    size_t length = count_characters(shown);
    free(shown);
    return length;
}

void sw_svg_write_fitted(FILE *out, const char *untrusted, size_t room)
{
    char *shown = sw_text_safe(untrusted, SW_TEXT_PLAIN);
    bool cut = count_characters(shown) > room;
    if (cut) {
        char *end = shown;
        for (size_t seen = 0; !starts_character(*end) || ++seen < room;)
            end++;
        *end = '\0';
    }
    sw_text_write(out, shown, SW_TEXT_XML);
    if (cut && room > 0)
        fputs("\u2026", out);
    free(shown);
}
