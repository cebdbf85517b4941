/* Installs a filter that allows everything, and then gives each part of the agent something to do. It makes
 * as few kinds of system call as it can, and ends in a crash. With an argument it is the image that it execs.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "tests/harmless/sandbox.h"

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold;

static void *deadlock(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&locks[first == locks]);
    return NULL;
}

/* Reads no clock, since a tracer makes each reading slow. */
static void compute(int rounds)
{
    for (volatile long i = 0; i < rounds * 2000000L; i++)
        continue;
}

static void *leak(void *unused)
{
    for (int i = 0; i < 40; i++) {
        char *volatile block = malloc(100 << 10);
        memset(block, 1, 100 << 10);
        block = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        block[0] = 1;
        check(write(open("/dev/null", O_WRONLY), block, 1) == 1, "write failed");
        compute(1);
    }
    return unused;
}

int main(int count, char **arguments)
{
    if (count > 1) {
        compute(20);
        return 0;
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    INSTALL_FILTER(0, PERMIT_REST);
    pid_t child = fork();
    if (child == 0) {
        (void)!setuid(NOBODY);
        leak(NULL);
        usleep(200000);
        exit(0);
    }
    check(exit_code(child) == 0, "the child failed");
    child = fork();
    if (child == 0)
        _exit(execl(arguments[0], arguments[0], "again", NULL));
    check(exit_code(child) == 0, "the next image failed");
    pthread_barrier_init(&both_hold, NULL, 2);
    start(deadlock, &locks[0]);
    start(deadlock, &locks[1]);
    pthread_join(start(leak, NULL), NULL);
    usleep(300000);
    dprintf(STDOUT_FILENO, "ok\n");
    *(volatile int *)arguments[1] = 0;
}
