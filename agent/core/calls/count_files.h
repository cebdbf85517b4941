/* The descriptors through which the program reads its own `stat` or `status` in /proc, and where in their
 * text the count of threads stands. Context: signal. */
#pragma once
#include "agent/core/base/base.h"

enum sw_count_format { SW_COUNT_NONE, SW_COUNT_STAT, SW_COUNT_STATUS };

struct sw_count_file {
    uint8_t format;
    uint8_t progress; /* towards the count, which lets the text come in pieces of any size */
};

#define SW_MAX_COUNT_DESCRIPTOR 16384U
extern struct sw_count_file sw_count_files[SW_MAX_COUNT_DESCRIPTOR];

SW_INLINE enum sw_count_format sw_count_format_of(int fd)
{
    return (unsigned)fd < SW_MAX_COUNT_DESCRIPTOR ? SW_PEEK(sw_count_files[fd].format) : SW_COUNT_NONE;
}

void sw_count_file_set(int fd, enum sw_count_format format);
void sw_count_files_forget(unsigned first, unsigned last);

SW_INLINE void sw_count_file_forget(int fd)
{
    if (SW_UNLIKELY(sw_count_format_of(fd)))
        sw_count_file_set(fd, SW_COUNT_NONE);
}

/* Takes the next piece of the file's text. Returns the count, if the piece holds it and it is a single digit.
 */
char *sw_count_file_scan(struct sw_count_file *file, char *text, size_t size);
