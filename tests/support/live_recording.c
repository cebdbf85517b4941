#include "tests/support/live_recording.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

int sw_live_create(void)
{
    int writer = memfd_create("recording", MFD_CLOEXEC);
    if (writer < 0 || flock(writer, LOCK_EX) != 0)
        abort();
    return writer;
}

int sw_live_open(int writer)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", writer);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        abort();
    return fd;
}

void sw_live_write(int writer, const struct sw_builder *builder, size_t size)
{
    if (pwrite(writer, builder->bytes, size, 0) != (ssize_t)size || ftruncate(writer, (off_t)size) != 0)
        abort();
}

void sw_builder_trim(struct sw_builder *builder, size_t from, size_t to, uint32_t generation)
{
    memmove(builder->bytes + from, builder->bytes + to, builder->size - to);
    builder->size -= to - from;
    memcpy(builder->bytes + offsetof(struct sw_file_header, generation), &generation, sizeof generation);
}
