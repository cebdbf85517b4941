/* Closes every descriptor above 2, as daemons do, and reuses the numbers for its own data.
 * An agent that remembers a descriptor would read, write or close the program's files. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tests/harmless/harmless.h"

static void *worker(void *arg)
{
    churn(50);
    return arg;
}

/* An unwinder probes unfamiliar stacks, and some use a pipe of their own to do it. */
static void work_on_new_stacks(void)
{
    pthread_t threads[5];
    for (int i = 0; i < 5; i++)
        check(pthread_create(&threads[i], NULL, worker, NULL) == 0, "pthread_create failed");
    for (int i = 0; i < 5; i++)
        pthread_join(threads[i], NULL);
}

enum { FILES = 64 };

static void reuse_and_verify(void)
{
    int fd[FILES];
    char text[32];
    for (int i = 0; i < FILES; i++) {
        fd[i] = memfd_create("data", 0);
        check(fd[i] >= 0 && pwrite(fd[i], "payload", 7, 0) == 7, "cannot create a file");
    }
    work_on_new_stacks();
    for (int i = 0; i < FILES; i++) {
        check(lseek(fd[i], 0, SEEK_CUR) == 0, "someone else read, wrote or closed our file");
        check(read(fd[i], text, sizeof text) == 7 && !memcmp(text, "payload", 7), "file content changed");
    }
}

int main(void)
{
    churn(50);
    long limit = sysconf(_SC_OPEN_MAX);
    for (int fd = 3; fd < limit && fd < 65536; fd++)
        close(fd);
    reuse_and_verify();
#if __GLIBC_PREREQ(2, 34)
    if (close_range(3, ~0U, 0) == 0)
        reuse_and_verify();
#endif
    puts("ok");
}
