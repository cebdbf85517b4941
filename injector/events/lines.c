#include "injector/events/lines.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyzers/base/text.h"

#define MAX_EXACT 9007199254740992.0

static void write_all(struct sw_lines_out *out, const char *bytes, size_t size)
{
    while (size && !out->error) {
        ssize_t written = write(STDOUT_FILENO, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            out->error = errno;
        }
    }
}

void sw_out_flush(struct sw_lines_out *out)
{
    write_all(out, out->bytes, out->size);
    out->size = 0;
}

/* Whole lines go out where possible, so that output which is interrupted does not end in half of one. */
void sw_out_spill(struct sw_lines_out *out, const char *bytes, size_t size)
{
    const char *newline = memrchr(out->bytes, '\n', out->size);
    size_t whole = newline ? (size_t)(newline + 1 - out->bytes) : 0;
    write_all(out, out->bytes, whole);
    out->size -= whole;
    memmove(out->bytes, out->bytes + whole, out->size);
    if (size > sizeof out->bytes - out->size) {
        sw_out_flush(out);
        write_all(out, bytes, size);
        return;
    }
    memcpy(out->bytes + out->size, bytes, size);
    out->size += size;
}

void sw_out_unsigned(struct sw_lines_out *out, uint64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    sw_out_bytes(out, digits + first, sizeof digits - first);
}

void sw_out_signed(struct sw_lines_out *out, int64_t value)
{
    if (value < 0)
        sw_out_raw(out, "-");
    sw_out_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void sw_out_real(struct sw_lines_out *out, double value)
{
    if (fabs(value) <= MAX_EXACT && value == (double)(int64_t)value) {
        sw_out_signed(out, (int64_t)value);
        return;
    }
    char text[32] = "null";
    if (isfinite(value))
        snprintf(text, sizeof text, "%.15g", value);
    if (isfinite(value) && strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    sw_out_raw(out, text);
}

void sw_out_address(struct sw_lines_out *out, uint64_t value)
{
    char text[sizeof "\"0x\"" + 2 * sizeof value];
    size_t first = sizeof text;
    text[--first] = '"';
    do
        text[--first] = "0123456789abcdef"[value % 16];
    while (value /= 16);
    sw_out_raw(out, "\"0x");
    sw_out_bytes(out, text + first, sizeof text - first);
}

/* The writers below return how many bytes they took. */

static size_t put_beyond_ascii(struct sw_lines_out *out, const char *text)
{
    size_t length = 0;
    while ((unsigned char)text[length] >= 0x80)
        length++;
    SW_AUTO_FREE char *part = sw_copy(text, length);
    SW_AUTO_FREE char *safe = sw_text_safe(part, SW_TEXT_QUOTED);
    sw_out_raw(out, safe);
    return length;
}

static size_t put_escaped(struct sw_lines_out *out, char byte)
{
    char text[8] = {'\\', (char)(byte == '\n' ? 'n' : byte)};
    if (byte != '\n' && byte != '"' && byte != '\\')
        snprintf(text, sizeof text, "\\u%04x", (unsigned char)byte);
    sw_out_raw(out, text);
    return 1;
}

size_t sw_plain_length(const char *text)
{
    const char *at = text;
    while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
        at++;
    return (size_t)(at - text);
}

void sw_out_text(struct sw_lines_out *out, const char *untrusted)
{
    sw_out_raw(out, "\"");
    for (const char *at = untrusted; *at;) {
        size_t plain = sw_plain_length(at);
        sw_out_bytes(out, at, plain);
        at += plain;
        if (*at)
            at += (unsigned char)*at >= 0x80 ? put_beyond_ascii(out, at) : put_escaped(out, *at);
    }
    sw_out_raw(out, "\"");
}
