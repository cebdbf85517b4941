/* Spins in a process or thread that is hard to follow, as its first argument says, and prints "ok". */
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/programs/subject.h"

#define NOBODY 65534
#define SPIN_NS 300000000

static void must(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        _exit(1);
    }
}

static long cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

#define SPINS(name)                                          \
    static FRAME void name(void)                             \
    {                                                        \
        for (long end = cpu_ns() + SPIN_NS; cpu_ns() < end;) \
            for (volatile int i = 0; i < 100000; i = i + 1)  \
                continue;                                    \
    }

SPINS(spin_after_fork)
SPINS(spin_after_exec)
SPINS(spin_in_parent)
SPINS(spin_in_daemon)
SPINS(spin_in_jail)
SPINS(spin_masked)

static void in_child(void (*body)(void))
{
    pid_t child = fork();
    if (child == 0) {
        body();
        _exit(0);
    }
    int status;
    must(child > 0 && waitpid(child, &status, 0) == child && status == 0, "child");
}

static void exec_self(void)
{
    execl("/proc/self/exe", "process_tree", "execed", (char *)NULL);
    must(0, "exec");
}

static void drop_root(void)
{
    must(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0, "setuid");
}

static void *mask_and_spin(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    spin_masked();
    return unused;
}

/* Spins only once the test has opened the pipe. */
static void be_daemon(const char *pipe)
{
    must(daemon(1, 0) == 0, "daemon");
    limit_lifetime();
    must(open(pipe, O_RDONLY) >= 0, pipe);
    spin_in_daemon();
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (mode_is(argc, argv, "execed")) {
        spin_after_exec();
        return 0;
    }
    if (mode_is(argc, argv, "family")) {
        in_child(spin_after_fork);
        in_child(exec_self);
        spin_in_parent();
    } else if (mode_is(argc, argv, "daemon")) {
        be_daemon(argv[2]);
    } else if (mode_is(argc, argv, "drop")) {
        drop_root();
        in_child(spin_after_fork);
    } else if (mode_is(argc, argv, "chroot")) {
        must(chroot(argv[2]) == 0 && chdir("/") == 0, "chroot");
        drop_root();
        spin_in_jail();
        in_child(spin_after_fork);
    } else if (mode_is(argc, argv, "masked")) {
        pthread_join(start_thread("masked", mask_and_spin, NULL), NULL);
    } else {
        return 2;
    }
    puts("ok");
    return 0;
}
