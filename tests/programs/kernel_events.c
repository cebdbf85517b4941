/* Causes known numbers of page faults, sleeps and system calls, a quarter of each on a brief thread. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "subject.h"

#define PAGE 4096

static long amount;
static void (*cause)(long);
static volatile int rounds;

static FRAME void fault(long pages)
{
    size_t size = (size_t)pages * PAGE;
    volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += PAGE)
        memory[at] = 1;
}

static FRAME void nap(long times)
{
    while (times--)
        usleep(1000);
}

static FRAME void call(long times)
{
    while (times--)
        syscall(SYS_getpriority, 0, 0);
}

static FRAME void three_quarters(void)
{
    cause(amount / 4 * 3);
    rounds++;
}

static FRAME void *one_quarter(void *unused)
{
    cause(amount / 4);
    rounds++;
    return unused;
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    cause = strcmp(words[1], "fault") == 0 ? fault : strcmp(words[1], "nap") == 0 ? nap : call;
    amount = strtol(words[2], NULL, 10);
    /* With a third argument, it goes on until it is ended. */
    if (count > 3)
        for (;;) {
            three_quarters();
            usleep(20000);
        }
    three_quarters();
    pthread_t thread;
    return pthread_create(&thread, NULL, one_quarter, NULL) || pthread_join(thread, NULL);
}
