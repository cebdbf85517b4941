/* What the drawings share. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Drawings use a monospace font, so that a text's width is known without measuring it. */
#define SW_SVG_CHAR_WIDTH 7.25

/* Defines the string `name` as the content of a file, given from the root of the source. */
#define SW_EMBED(name, path)                                                                 \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */

/* Opens the document, with its style sheet and background. */
void sw_svg_begin(FILE *out, const char *class_name, size_t width, size_t height, const char *style);

/* Either text may be NULL. */
void sw_svg_heading(FILE *out, const char *title, const char *subtitle, size_t width);

/* Closes the document. Returns false if any write to it failed. */
bool sw_svg_end(FILE *out);

/* The number of characters that an untrusted string is shown as. */
size_t sw_svg_text_length(const char *untrusted);

/* Writes an untrusted string as XML, cut with an ellipsis to at most `room` characters. */
void sw_svg_write_fitted(FILE *out, const char *untrusted, size_t room);
