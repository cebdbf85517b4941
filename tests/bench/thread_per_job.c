/* Sorts arrays, each on a thread of its own, four at a time. */
#include "tests/bench/bench.h"

#define LENGTH 5000

static int compare(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

static void *job(void *unused)
{
    int *numbers = malloc(LENGTH * sizeof *numbers);
    for (int i = 0; i < LENGTH; i++)
        numbers[i] = i * i % 10007;
    qsort(numbers, LENGTH, sizeof *numbers, compare);
    free(numbers);
    return unused;
}

int main(void)
{
    for (int round = 0; round < 150; round++) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            threads[i] = start_thread("job", job, NULL);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
}
