/* Text or bytes composed in memory with stdio. Context: tool.
 *
 *     struct sw_buffer text;
 *     FILE *out = sw_buffer_open(&text);
 *     fprintf(out, ...);
 *     return sw_buffer_close(&text);
 *
 * Unlike open_memstream, a buffer never ends short in silence: see sw_out_of_memory. While it is open it
 * must not move, and sw_try must not jump over it. ftell gives its length. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

struct sw_buffer {
    FILE *stream;
    char *bytes; /* after a flush or the close: `size` bytes and a NUL */
    size_t size, capacity;
    bool failed;
};

__attribute__((returns_nonnull)) FILE *sw_buffer_open(struct sw_buffer *buffer);
/* Returns what has been written so far, which moves at the next write. */
__attribute__((returns_nonnull)) const char *sw_buffer_flush(struct sw_buffer *buffer);
/* Returns the bytes, for the caller to free. `size` stays valid. */
__attribute__((returns_nonnull)) char *sw_buffer_close(struct sw_buffer *buffer);
