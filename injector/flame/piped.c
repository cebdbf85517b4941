#include "injector/flame/piped.h"

#include <errno.h>
#include <string.h>

#include "analyzers/profile/trace.h"

bool sw_stdin_is_recording(void)
{
    struct sw_file_header header;
    size_t size = fread(header.magic, 1, sizeof header.magic, stdin);
    for (size_t i = size; i-- > 0;) /* glibc takes back any number of bytes */
        ungetc((unsigned char)header.magic[i], stdin);
    return size == sizeof header.magic && memcmp(header.magic, SW_RECORDING_MAGIC, size) == 0;
}

bool sw_piped_recording_save(struct sw_piped_recording *piped, struct sw_error *error)
{
    piped->file = tmpfile();
    bool good = piped->file != NULL;
    char block[65536];
    while (good && !feof(stdin)) {
        size_t size = fread(block, 1, sizeof block, stdin);
        good = !ferror(stdin) && fwrite(block, 1, size, piped->file) == size;
    }
    if (!good || fflush(piped->file) != 0)
        return sw_fail(error, "cannot keep the recording from standard input: %s; name its file instead",
                       strerror(errno));
    snprintf(piped->path, sizeof piped->path, "/proc/self/fd/%d", fileno(piped->file));
    return true;
}
