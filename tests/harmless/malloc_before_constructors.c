/* Allocates, locks and does I/O from .preinit_array, before any library constructor has run.
 * An agent's hooks are then called while it has no state, no real functions and no environment. */
#include <fcntl.h>

#include "tests/harmless/harmless.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char *early;

static void prepare(void)
{
    pthread_mutex_lock(&mutex);
    early = calloc(1, 100);
    int fd = open("/dev/zero", O_RDONLY);
    if (early && read(fd, early, 100) == 100)
        memcpy(early, "made early", sizeof "made early");
    close(fd);
    pthread_mutex_unlock(&mutex);
}

__attribute__((section(".preinit_array"), used)) static void (*const entry)(void) = prepare;

int main(void)
{
    check(early != NULL, "the early allocation failed");
    early = realloc(early, 100000);
    check(early && !strcmp(early, "made early"), "the early block was damaged");
    free(early);
    puts("ok");
}
