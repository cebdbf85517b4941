/* Ends in the way that its argument names. */
#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/programs/subject.h"

static int *volatile nowhere;
static void (*volatile no_function)(void);
static volatile int zero, sink;
static sigjmp_buf recovery;

static FRAME void scribble(void)
{
    nowhere[2] = 1; /* writes */
}

static FRAME void call_back(void)
{
    no_function(); /* jumps */
    sink++;
}

static FRAME int divide(void)
{
    return (sink + 7) / zero; /* divides */
}

static FRAME void insist(void)
{
    assert(zero); /* asserts */
}

static FRAME void trap(void)
{
    __asm__ volatile("ud2"); /* traps */
}

static FRAME int read_past_file(void)
{
    const volatile char *page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    return page[0]; /* reads */
}

static FRAME int descend(int depth) // NOLINT(misc-no-recursion)
{
    volatile char room[200];
    room[0] = (char)depth;
    return zero ? 0 : descend(depth + 1) + room[0];
}

static void *overflow(void *unused)
{
    sink = descend(0);
    return unused;
}

static FRAME void hoard(void)
{
    for (;; sleep_ms(10)) {
        char *volatile block = malloc(1 << 20); /* hoards */
        memset(block, 1, 1 << 20);
        if (++sink == 150)
            puts("hoarded"), fflush(stdout);
        while (sink >= 150 && !getenv("UNBOUNDED"))
            pause();
    }
}

static void say(int signal)
{
    (void)signal;
    (void)!write(STDOUT_FILENO, "handled\n", 8);
}

static void raise_again(int signal)
{
    say(signal);
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    (void)raise(signal);
}

static void recover(int signal)
{
    siglongjmp(recovery, signal);
}

static void handle(int signal, void (*handler)(int), int flags)
{
    sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

static void *kill_process(void *unused)
{
    kill(getpid(), SIGTERM);
    _exit(unused ? 1 : 2);
}

static void *leave(void *barrier)
{
    pthread_barrier_wait(barrier);
    _exit(0);
}

static void leave_twice(void)
{
    pthread_barrier_t together;
    pthread_barrier_init(&together, NULL, 2);
    start_thread("leaver", leave, &together);
    sleep_ms(100);
    leave(&together);
}

static int kill_newborns(void)
{
    for (int round = 0, status; round < 200; round++) {
        pid_t child = fork();
        if (child == 0)
            _exit(pause());
        kill(child, SIGTERM);
        if (waitpid(child, &status, 0) != child || WTERMSIG(status) != SIGTERM)
            return 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    limit_lifetime();
    const char *how = argc > 1 ? argv[1] : "", *handler = argc > 2 ? argv[2] : "";
    if (strcmp(handler, "raises") == 0)
        handle(SIGSEGV, raise_again, SA_NODEFER);
    else if (strcmp(handler, "raises-later") == 0)
        handle(SIGSEGV, raise_again, 0);
    else if (strcmp(handler, "once") == 0)
        handle(SIGSEGV, say, (int)SA_RESETHAND);
    else if (strcmp(handler, "returns") == 0)
        handle(SIGABRT, say, 0);
    else if (strcmp(handler, "recovers") == 0)
        handle(SIGSEGV, recover, 0);
    if (sigsetjmp(recovery, 1))
        return 0;

    if (strcmp(how, "write") == 0)
        scribble();
    else if (strcmp(how, "jump") == 0)
        call_back();
    else if (strcmp(how, "divide") == 0)
        sink = divide();
    else if (strcmp(how, "assert") == 0)
        insist();
    else if (strcmp(how, "trap") == 0)
        trap();
    else if (strcmp(how, "bus") == 0)
        sink = read_past_file();
    else if (strcmp(how, "overflow") == 0)
        overflow(NULL);
    else if (strcmp(how, "overflow-thread") == 0)
        pthread_join(start_thread("deep", overflow, NULL), NULL);
    else if (strcmp(how, "term-from-thread") == 0)
        pthread_join(start_thread("killer", kill_process, NULL), NULL);
    else if (strcmp(how, "leave-twice") == 0)
        leave_twice();
    else if (strcmp(how, "kill-newborns") == 0)
        return kill_newborns();
    else if (strcmp(how, "hoard") == 0)
        hoard();
    return 0;
}
