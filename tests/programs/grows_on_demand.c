/* Gains about 25 MiB/s of resident memory. The end of input ends it.
 * usage: grows_on_demand malloc   from the heap. An "i" on its input stops or resumes the work; any other
 * byte stops or resumes only the growth grows_on_demand raw      likewise, from system calls that bypass
 * libc's mmap grows_on_demand vector   in one block that doubles when it is full grows_on_demand chunks   in
 * mappings of 64 MiB, one after another grows_on_demand touch-block | touch-mapping | touch-shared |
 * touch-static by writing, for 4 s, to memory that it had at the start */
#include "tests/programs/subject.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { BLOCK = 256 * 1024, TICK_MS = 10, TOUCHED_BLOCKS = 400, CHUNK_BLOCKS = 256 };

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

static void use_block(void)
{
    fill(malloc(BLOCK));
    free(newest);
}

static char *map(size_t blocks, int sharing)
{
    return mmap(NULL, blocks * BLOCK, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
}

static FRAME void push_back(void)
{
    static char *items;
    static size_t count, capacity;
    if (count == capacity)
        items = realloc(items, (capacity = capacity ? 2 * capacity : 1) * BLOCK);
    fill(items + count++ * BLOCK);
}

static FRAME void take_from_chunk(void)
{
    static char *chunk;
    static size_t count;
    if (count % CHUNK_BLOCKS == 0)
        chunk = map(CHUNK_BLOCKS, MAP_PRIVATE);
    fill(chunk + count++ % CHUNK_BLOCKS * BLOCK);
}

static char *fixed_memory(int argc, char **argv)
{
    static char table[(size_t)TOUCHED_BLOCKS * BLOCK];
    if (mode_is(argc, argv, "touch-block"))
        return calloc(TOUCHED_BLOCKS, BLOCK);
    if (mode_is(argc, argv, "touch-mapping"))
        return map(TOUCHED_BLOCKS, MAP_PRIVATE);
    if (mode_is(argc, argv, "touch-shared"))
        return map(TOUCHED_BLOCKS, MAP_SHARED);
    return mode_is(argc, argv, "touch-static") ? table : NULL;
}

int main(int argc, char **argv)
{
    limit_lifetime();
    char *fixed = fixed_memory(argc, argv);
    for (size_t i = 0; fixed && i < TOUCHED_BLOCKS; i++, sleep_ms(TICK_MS))
        fill(fixed + i * BLOCK);
    if (fixed)
        return 0;
    void (*grow)(void) = mode_is(argc, argv, "raw")      ? map_block
                         : mode_is(argc, argv, "vector") ? push_back
                         : mode_is(argc, argv, "chunks") ? take_from_chunk
                                                         : keep_block;
    for (int growing = 1, working = 1;;) {
        char byte;
        if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, working ? TICK_MS : -1) <= 0)
            (growing ? grow : use_block)();
        else if (read(STDIN_FILENO, &byte, 1) <= 0)
            return 0;
        else if (byte == 'i')
            working = !working;
        else
            growing = !growing;
    }
}
