/* Leaks in known_cache. From a '+' on standard input until a '-', it also leaks half as much in new_leak. */
#include <fcntl.h>

#include "tests/programs/subject.h"

enum { BLOCK = 64 * 1024 };

static void *volatile newest;

static FRAME void known_cache(void)
{
    newest = malloc((size_t)2 * BLOCK);
}

static FRAME void new_leak(void)
{
    newest = malloc(BLOCK);
}

int main(void)
{
    limit_lifetime();
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    for (char order = '-'; read(STDIN_FILENO, &order, 1) != 0; sleep_ms(10)) {
        known_cache();
        if (order == '+')
            new_leak();
    }
    return 0;
}
