#include "analyzers/base/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/base/memory.h"

/* A failure is kept for later, because jumping out of here would leave the stream locked. */
static ssize_t append(void *cookie, const char *bytes, size_t size)
{
    struct sw_buffer *buffer = cookie;
    if (buffer->size + size >= buffer->capacity) {
        size_t capacity = buffer->size + buffer->size / 2 + size + 1;
        char *grown = realloc(buffer->bytes, capacity);
        if (!grown) {
            buffer->failed = true;
            return 0;
        }
        buffer->bytes = grown;
        buffer->capacity = capacity;
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    buffer->bytes[buffer->size] = '\0';
    return (ssize_t)size;
}

static int tell(void *cookie, off64_t *offset, int whence)
{
    if (*offset != 0 || whence == SEEK_SET)
        return -1;
    *offset = (off64_t)((const struct sw_buffer *)cookie)->size;
    return 0;
}

FILE *sw_buffer_open(struct sw_buffer *buffer)
{
    *buffer = (struct sw_buffer){0};
    buffer->stream = fopencookie(buffer, "w", (cookie_io_functions_t){.write = append, .seek = tell});
    if (!buffer->stream)
        sw_out_of_memory();
    return buffer->stream;
}

const char *sw_buffer_flush(struct sw_buffer *buffer)
{
    if (fflush(buffer->stream) != 0 || buffer->failed)
        sw_out_of_memory();
    return buffer->bytes ? buffer->bytes : "";
}

char *sw_buffer_close(struct sw_buffer *buffer)
{
    if (fclose(buffer->stream) != 0 || buffer->failed) {
        free(buffer->bytes);
        buffer->bytes = NULL;
        sw_out_of_memory();
    }
    buffer->stream = NULL;
    if (!buffer->bytes)
        buffer->bytes = sw_alloc(1, 1);
    return buffer->bytes;
}
