/* Text as people save it, read a line at a time in bounded memory. Context: tool.
 * It may be UTF-8 or UTF-16, with LF, CRLF or CR, and with byte order marks wherever files were joined. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

enum sw_encoding { SW_UTF8, SW_UTF16_LITTLE, SW_UTF16_BIG };

struct sw_line_reader {
    FILE *in;
    enum sw_encoding encoding;
    char *buffer; /* decoded; what is unread lies from `begin` to `end` */
    size_t begin, end, capacity;
    unsigned char undecoded[4]; /* the part of a UTF-16 character that ended the last block */
    size_t undecoded_size;
    bool ended;
    bool within_line;  /* the last line stopped at a byte order mark, so the next has its number */
    int error;         /* the errno of a failed read */
    size_t number;     /* of the last line, from 1 */
    const char *fault; /* why the last line is not text, or NULL */
};

void sw_line_reader_open(struct sw_line_reader *lines, FILE *in);
/* Leaves the stream open. */
void sw_line_reader_close(struct sw_line_reader *lines);

/* The next line without its trailing blanks, which the caller may change until the next call; or NULL. */
char *sw_line_reader_next(struct sw_line_reader *lines);

/* Before the first line is taken: a reader of the text's first mebibyte or so, which consumes nothing. */
struct sw_line_reader sw_line_reader_preview(const struct sw_line_reader *lines);
/* Likewise: NULL, or what the bytes are if they are not text, with the remedy. */
const char *sw_line_reader_binary_kind(const struct sw_line_reader *lines);
