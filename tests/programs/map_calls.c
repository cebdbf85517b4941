/* Maps and protects known amounts, each kind from a function of its own. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/programs/subject.h"

#define PAGE 4096L

static void *checked(void *result)
{
    if (result == MAP_FAILED)
        abort();
    return result;
}

static FRAME void *map_anonymous(void)
{
    return checked(mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static FRAME void map_file(const char *path)
{
    int file = open(path, O_RDONLY);
    checked(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, file, 0));
    close(file);
}

static FRAME void map_in_vain(void)
{
    if (mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, -1, 0) != MAP_FAILED)
        abort();
}

static FRAME void protect(void *pages)
{
    if (mprotect(pages, PAGE, PROT_NONE) != 0)
        abort();
}

static FRAME void *enlarge(void *pages)
{
    return checked(mremap(pages, 2 * PAGE, 7 * PAGE, MREMAP_MAYMOVE));
}

static FRAME void move_break(void)
{
    checked(sbrk(3 * PAGE));
    checked(sbrk(-3 * PAGE));
}

int main(int argc, char **argv)
{
    (void)argc;
    protect(enlarge(map_anonymous()));
    sleep_ms(50);
    for (int i = 1; i < 200; i++)
        munmap(map_anonymous(), 2 * PAGE);
    map_file(argv[0]);
    map_in_vain();
    move_break();
    /* A child must not count its parent's calls again. */
    if (fork() > 0)
        wait(NULL);
    return 0;
}
