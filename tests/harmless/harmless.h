/* Helpers of the harmless programs. Each is a correct program of a kind that preloaded tools have broken: it
 * prints "ok" and exits with 0, or prints what went wrong. */
#pragma once
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline void check(int good, const char *problem)
{
    if (good)
        return;
    dprintf(STDOUT_FILENO, "%s (errno %d)\n", problem, errno);
    _exit(1);
}

static inline long cpu_ms(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}

/* Spends CPU time allocating and freeing. */
static inline void churn(long ms)
{
    for (long end = cpu_ms() + ms; cpu_ms() < end;)
        for (int i = 1; i <= 200; i++) {
            void *volatile p = malloc((size_t)i * 24);
            check(p != NULL, "malloc failed");
            free(p);
        }
}

/* Spends CPU time computing. */
static inline void burn(long ms)
{
    for (long end = cpu_ms() + ms; cpu_ms() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static inline pthread_t start(void *(*fn)(void *), void *arg)
{
    pthread_t t;
    check(pthread_create(&t, NULL, fn, arg) == 0, "pthread_create failed");
    return t;
}

/* Reaps a child and returns its status as a shell would. */
static inline int exit_code(pid_t pid)
{
    int status = 0;
    check(pid > 0 && waitpid(pid, &status, 0) == pid, "could not start or reap a child");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* The time `ms` from now. */
static inline struct timespec after(clockid_t clock, long ms)
{
    struct timespec t;
    clock_gettime(clock, &t);
    t.tv_nsec += ms * 1000000;
    t.tv_sec += t.tv_nsec / 1000000000;
    t.tv_nsec %= 1000000000;
    return t;
}

/* Every thread of this process must have this exact line in its status file. The list comes by a raw system
 * call, since libc's would leave out the agent's threads. */
static inline void check_all_threads(const char *wanted, const char *problem)
{
    DIR *dir = opendir("/proc/self/task");
    check(dir != NULL, "cannot list threads");
    char entries[16384] __attribute__((aligned(__alignof__(struct dirent))));
    long size = syscall(SYS_getdents64, dirfd(dir), entries, sizeof entries);
    check(size > 0, "cannot list threads");
    for (struct dirent *e = (struct dirent *)entries; (char *)e < entries + size;
         e = (struct dirent *)((char *)e + e->d_reclen)) {
        char path[320], line[512];
        snprintf(path, sizeof path, "/proc/self/task/%s/status", e->d_name);
        FILE *f = e->d_name[0] == '.' ? NULL : fopen(path, "r");
        if (!f)
            continue;
        int found = 0;
        while (fgets(line, sizeof line, f))
            found |= strcmp(line, wanted) == 0;
        fclose(f);
        check(found, problem);
    }
    closedir(dir);
}
