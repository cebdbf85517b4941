/* Gains about 25 MiB/s of resident memory.
 * usage: grows_on_demand malloc   from the heap; a byte of input stops or resumes it, and the end of input
 * ends it grows_on_demand raw      likewise, from system calls that bypass libc's mmap grows_on_demand touch
 * by writing, for 4 s, to a block that it allocated at the start */
#include "tests/programs/subject.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { BLOCK = 256 * 1024, TICK_MS = 10, TOUCHED_BLOCKS = 400 };

static void *volatile newest;

static void fill(void *block)
{
    if (!block || block == MAP_FAILED)
        abort();
    newest = block;
    memset(newest, 1, BLOCK);
}

static FRAME void keep_block(void)
{
    fill(malloc(BLOCK));
}

static void map_block(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    fill((void *)syscall(SYS_mmap, NULL, (long)BLOCK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                         -1L, 0L));
}

static void touch_slowly(void)
{
    char *blocks = malloc((size_t)TOUCHED_BLOCKS * BLOCK);
    for (size_t i = 0; blocks && i < TOUCHED_BLOCKS; i++, sleep_ms(TICK_MS))
        fill(blocks + i * BLOCK);
    free(blocks);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (mode_is(argc, argv, "touch")) {
        touch_slowly();
        return 0;
    }
    void (*grow)(void) = mode_is(argc, argv, "raw") ? map_block : keep_block;
    for (int growing = 1;;) {
        char byte;
        if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, TICK_MS) > 0) {
            if (read(STDIN_FILENO, &byte, 1) <= 0)
                return 0;
            growing = !growing;
        }
        if (growing)
            grow();
    }
}
