// flags: -O0
/* Keeps one block from each of 500,000 distinct stacks, and ends at once. */
#include <stdlib.h>

static void *volatile sink;

static void right(unsigned path, int depth);

static void left(unsigned path, int depth)
{
    if (depth)
        (path & 1 ? left : right)(path >> 1, depth - 1);
    else
        sink = malloc(32);
}

static void right(unsigned path, int depth)
{
    if (depth)
        (path & 1 ? left : right)(path >> 1, depth - 1);
    else
        sink = malloc(32);
}

int main(void)
{
    for (unsigned path = 0; path < 500000; path++)
        left(path, 20);
    return 0;
}
