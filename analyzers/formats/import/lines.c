#include "analyzers/formats/import/lines.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/memory.h"

#define BLOCK_SIZE ((size_t)1 << 20)
#define MAX_LINE_LENGTH (16 * BLOCK_SIZE)
#define SNIFFED_SIZE 512
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MARK_SIZE 3
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Replaces the `size` bytes of UTF-16 at the buffer's end with UTF-8, and returns its size. */
static size_t decode_utf16(struct sw_line_reader *lines, size_t size)
{
    iconv_t decoder = iconv_open("UTF-8", lines->encoding == SW_UTF16_BIG ? "UTF-16BE" : "UTF-16LE");
    if (decoder == (iconv_t)-1) {
        lines->error = errno;
        lines->ended = true;
        return 0;
    }
    char *start = lines->buffer + lines->end, *out = start;
    SW_AUTO_FREE char *raw = sw_copy(start, size);
    char *in = raw;
    size_t room = lines->capacity - lines->end;
    while (iconv(decoder, &in, &size, &out, &room) == (size_t)-1 && errno == EILSEQ) { /* a lone surrogate */
        out = stpcpy(out, REPLACEMENT_CHARACTER);
        room -= strlen(REPLACEMENT_CHARACTER);
        in += 2;
        size -= 2;
    }
    iconv_close(decoder);
    memcpy(lines->undecoded, in, size);
    lines->undecoded_size = size;
    if (lines->ended && size)
        out = stpcpy(out, REPLACEMENT_CHARACTER);
    return (size_t)(out - start);
}

/* Without a mark, UTF-16 shows by the zero that accompanies each ASCII character. */
static enum sw_encoding encoding_of(const char *bytes, size_t size)
{
    if (size >= 2 && memcmp(bytes, "\xff\xfe", 2) == 0)
        return SW_UTF16_LITTLE;
    if (size >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0)
        return SW_UTF16_BIG;
    size = size < SNIFFED_SIZE ? size : SNIFFED_SIZE;
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += !bytes[i];
    if (size < 4 || (zeros[0] && zeros[1]) || zeros[0] + zeros[1] <= size / 4)
        return SW_UTF8;
    return zeros[0] ? SW_UTF16_BIG : SW_UTF16_LITTLE;
}

static void read_block(struct sw_line_reader *lines)
{
    bool is_first = !lines->buffer;
    lines->end -= lines->begin;
    if (!is_first)
        memmove(lines->buffer, lines->buffer + lines->begin, lines->end);
    lines->begin = 0;
    size_t needed = lines->end + 2 * BLOCK_SIZE; /* decoding adds up to a half */
    if (is_first || lines->capacity < needed) {
        lines->capacity = needed;
        lines->buffer = sw_resize(lines->buffer, needed, 1);
    }
    char *block = lines->buffer + lines->end;
    memcpy(block, lines->undecoded, lines->undecoded_size);
    size_t size = fread(block + lines->undecoded_size, 1, BLOCK_SIZE, lines->in);
    lines->ended = size < BLOCK_SIZE;
    lines->error = ferror(lines->in) ? errno : 0;
    if (is_first)
        lines->encoding = encoding_of(block, size);
    lines->end += lines->encoding == SW_UTF8 ? size : decode_utf16(lines, size + lines->undecoded_size);
    lines->buffer[lines->end] = '\0';
}

void sw_line_reader_open(struct sw_line_reader *lines, FILE *in)
{
    *lines = (struct sw_line_reader){.in = in};
    read_block(lines);
}

void sw_line_reader_close(struct sw_line_reader *lines)
{
    free(lines->buffer);
    *lines = (struct sw_line_reader){0};
}

/* The size of the line ending or byte order mark at `at`, or 0. A CR that was converted twice is one ending.
 */
static size_t break_size(const char *at)
{
    if (*at == '\r')
        return at[1] == '\n' ? 2 : at[1] == '\r' && at[2] == '\n' ? 3 : 1;
    if (*at == '\n')
        return 1;
    return strncmp(at, BYTE_ORDER_MARK, MARK_SIZE) == 0 ? MARK_SIZE : 0;
}

/* Reads on until the buffer holds the whole of the next line, and returns its length. */
static size_t measure_line(struct sw_line_reader *lines)
{
    for (size_t length = 0;;) {
        const char *line = lines->buffer + lines->begin;
        length += strcspn(line + length, "\n\r\xef");
        size_t left = lines->end - lines->begin - length;
        if (left < MARK_SIZE && !lines->ended) {
            if (length > MAX_LINE_LENGTH) {
                lines->fault = "it is longer than 16 MiB";
                lines->begin += length - 1;
                length = 1;
            }
            read_block(lines);
        } else if (!left || break_size(line + length)) {
            return length;
        } else if (!line[length++]) {
            lines->fault = "it holds a NUL byte, so it is not UTF-8 text";
        }
    }
}

char *sw_line_reader_next(struct sw_line_reader *lines)
{
    lines->fault = NULL;
    size_t length = measure_line(lines);
    if (lines->begin == lines->end)
        return NULL;
    char *line = lines->buffer + lines->begin;
    lines->number += !lines->within_line;
    lines->within_line = line[length] == *BYTE_ORDER_MARK;
    lines->begin += length + break_size(line + length);
    while (length && (line[length - 1] == ' ' || line[length - 1] == '\t'))
        length--;
    line[length] = '\0';
    return line;
}

struct sw_line_reader sw_line_reader_preview(const struct sw_line_reader *lines)
{
    const char *last_break = lines->ended ? NULL : memrchr(lines->buffer, '\n', lines->end);
    size_t size = last_break ? (size_t)(last_break - lines->buffer) : lines->end;
    return (struct sw_line_reader){.buffer = sw_copy(lines->buffer, size), .end = size, .ended = true};
}

const char *sw_line_reader_binary_kind(const struct sw_line_reader *lines)
{
    static const struct {
        const char *magic, *kind;
    } kinds[] = {
        {"PERFILE2", "it is perf's binary data; pipe `perf script -i FILE` in instead"},
        {"\x1f\x8b", "it is compressed with gzip; if it holds text, pipe `zcat FILE` in instead"},
        {"\x28\xb5\x2f\xfd", "it is compressed with zstd; pipe `zstdcat FILE` in instead"},
        {"\3757zXZ", "it is compressed with xz; pipe `xzcat FILE` in instead"},
        {"PK\3\4", "it is a zip archive; unpack it first"},
        {"\177ELF", "it is a program or a core file, not text"},
    };
    for (size_t i = 0; i < SW_COUNT_OF(kinds); i++)
        if (strncmp(lines->buffer, kinds[i].magic, strlen(kinds[i].magic)) == 0)
            return kinds[i].kind;
    /* A stray NUL spoils only its own line. */
    size_t size = lines->end < SNIFFED_SIZE ? lines->end : SNIFFED_SIZE;
    size_t controls = 0;
    for (const char *at = lines->buffer; at < lines->buffer + size; at++)
        controls += !*at || ((unsigned char)*at < ' ' && !strchr("\t\n\r\f\x1b", *at));
    return controls > 4 && controls > size / 20 ? "it is binary data, not UTF-8 or UTF-16 text" : NULL;
}
