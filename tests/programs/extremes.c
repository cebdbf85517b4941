/* Correct programs of unusual size or in unusual surroundings. Each prints "ready", and "done" at its end. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/programs/subject.h"

static void *volatile kept;
static pthread_barrier_t barrier;

static void say(const char *word)
{
    puts(word);
    fflush(stdout);
}

/* Returns a byte of standard input, 0 if none comes in time, or EOF. */
static int next_input(int patience_ms)
{
    char byte;
    if (poll(&(struct pollfd){.events = POLLIN}, 1, patience_ms) <= 0)
        return 0;
    return read(0, &byte, 1) == 1 ? byte : EOF;
}

static FRAME void spin_ms(long ms)
{
    for (clock_t until = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < until;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static void *lock_both(void *in_reverse)
{
    static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&locks[in_reverse != NULL]);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&locks[in_reverse == NULL]);
    return NULL;
}

static void deadlock(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    start_thread("forward", lock_both, NULL);
    start_thread("reverse", lock_both, &barrier);
}

/* The newest child's lifeline. A deadlock that ended after a set time could be over before a busy machine
 * had run the watcher. */
static int lifeline = -1;

static void release_child(void)
{
    if (lifeline >= 0)
        close(lifeline);
    lifeline = -1;
}

static void start_child(bool deadlocks)
{
    int ends[2];
    release_child();
    if (deadlocks && pipe(ends) != 0)
        abort();
    pid_t child = fork();
    if (deadlocks) {
        close(ends[child == 0]);
        lifeline = ends[child != 0];
    }
    if (child != 0)
        return;
    if (deadlocks)
        deadlock();
    sleep_ms(deadlocks ? 200 : 40);
    if (deadlocks)
        poll(&(struct pollfd){.fd = lifeline, .events = POLLIN}, 1, -1);
    _exit(0);
}

/* Allocates until its input ends. On 'd' two threads deadlock; on 'c' it starts a child, and on 'D' a child
 * that deadlocks, and lives until the next child starts or the input ends. */
static void serve(void)
{
    for (int input; (input = next_input(2)) != EOF;) {
        kept = malloc(1 << 20);
        free(kept);
        if (input == 'd')
            deadlock();
        if (input == 'c' || input == 'D')
            start_child(input == 'D');
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
    release_child();
    while (wait(NULL) > 0)
        continue;
}

static void *meet_twice(void *unused)
{
    kept = malloc(100);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void hold_threads(unsigned count)
{
    pthread_t *threads = count ? calloc(count, sizeof *threads) : NULL;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small, meet_twice, NULL) != 0)
            abort();
    pthread_barrier_wait(&barrier);
    sleep_ms(600);
    pthread_barrier_wait(&barrier);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static FRAME void hold_blocks(unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        void **block = malloc(24);
        if (!block)
            abort();
        *block = kept;
        kept = block;
    }
}

static FRAME void descend(unsigned depth) // NOLINT(misc-no-recursion)
{
    if (depth) {
        descend(depth - 1);
    } else {
        kept = malloc(64 << 20);
        spin_ms(300);
    }
    __asm__ volatile("");
}

static void forbid_clocks(void)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) != 0)
        abort();
}

/* The library is first used when the input ends. */
static void use_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void *(*work)(void) = library ? (void *(*)(void))dlsym(library, "library_work") : NULL;
    if (!work)
        abort();
    say("loaded");
    while (next_input(-1) != EOF)
        continue;
    kept = work();
}

int main(int argc, char **argv)
{
    unsigned count = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
    say("ready");
    if (mode_is(argc, argv, "serve"))
        serve();
    else if (mode_is(argc, argv, "threads"))
        hold_threads(count);
    else if (mode_is(argc, argv, "blocks"))
        hold_blocks(count);
    else if (mode_is(argc, argv, "frames"))
        descend(count);
    else if (mode_is(argc, argv, "library"))
        use_library(argv[2]);
    else if (mode_is(argc, argv, "seccomp"))
        forbid_clocks();
    if (argc > 3)
        execv(argv[3], argv + 3);
    say("done");
    return 0;
}
