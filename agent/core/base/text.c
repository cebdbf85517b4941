#include "agent/core/base/text.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "agent/core/base/base.h"

bool sw_put_text(char *out, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(out, size, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size;
}

uint64_t sw_take_number(const char **text, unsigned base)
{
    const char *next = *text + strspn(*text, " \t");
    if (base == 16 && next[0] == '0' && next[1] == 'x')
        next += 2;
    uint64_t value = 0;
    for (;; next++) {
        if (*next >= '0' && *next <= '9')
            value = value * base + (unsigned)(*next - '0');
        else if (base == 16 && (*next | 0x20) >= 'a' && (*next | 0x20) <= 'f')
            value = value * base + (unsigned)((*next | 0x20) - 'a' + 10);
        else
            break;
    }
    *text = next;
    return value;
}

uint64_t sw_number_after(const char *text, const char *label, uint64_t otherwise)
{
    const char *found = strstr(text, label);
    if (!found)
        return otherwise;
    found += strlen(label);
    return sw_take_number(&found, 10);
}

void sw_file_name_of(char *out, size_t size, const char *name)
{
    size_t length = 0;
    for (; name && name[length] && length + 1 < size; length++) {
        char c = name[length];
        bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
        out[length] = (char)(plain || (length > 0 && strchr("._+-", c)) ? c : '_');
    }
    if (length == 0)
        out[length++] = '_';
    out[length] = '\0';
}

long sw_read_text(int directory, const char *path, char *out, size_t size)
{
    out[0] = '\0';
    long fd = SW_SYSCALL(openat, directory, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fd;
    long length = SW_SYSCALL(read, fd, out, size - 1);
    SW_SYSCALL(close, fd);
    if (length >= 0)
        out[length] = '\0';
    return length;
}

bool sw_read_lines(int directory, const char *path, char *room, size_t size,
                   bool (*visit)(char *line, void *context), void *context)
{
    long fd = SW_SYSCALL(openat, directory, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool more = true, in_long_line = false;
    size_t kept = 0;
    for (long length; more && (length = SW_SYSCALL(read, fd, room + kept, size - 1 - kept)) > 0;) {
        room[kept + (size_t)length] = '\0';
        char *line = room;
        for (char *end; more && (end = strchr(line, '\n')); line = end + 1, in_long_line = false) {
            *end = '\0';
            more = in_long_line || visit(line, context);
        }
        kept = strlen(line);
        if (kept == size - 1) {
            more = in_long_line || visit(line, context);
            in_long_line = true;
            kept = 0;
        }
        memmove(room, line, kept);
    }
    SW_SYSCALL(close, fd);
    return true;
}

const char *sw_error_text(long result)
{
    const char *text = strerrordesc_np((int)-result);
    return text ? text : "unknown error";
}

void sw_copy_printable(char *out, size_t size, const char *name)
{
    size_t length = 0;
    for (; name && name[length] && length + 1 < size; length++)
        out[length] = (char)((unsigned char)name[length] < ' ' || name[length] == 0x7f ? '?' : name[length]);
    /* Half a character of UTF-8 goes too. */
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    memset(out + length, 0, size - length);
}
