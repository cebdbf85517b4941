/* fork, exec and exit. vfork is left alone: its child must not return through a frame of ours. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/types.h>
#include <unistd.h>

#include "agent/core/glibc/layout.h"
#include "agent/core/threads/pauses.h"
#include "hooks/hook.h"
#include "hooks/next_image.h"
#include "hooks/process.h"

/* ThreadSanitizer lets no child start a thread if its parent had two. */
extern void sw_thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak));

static bool before_fork(void)
{
    const struct sw_lifecycle *lifecycle = sw_thread_sanitizer ? sw_lifecycle() : NULL;
    return lifecycle && lifecycle->step_aside();
}

static int after_fork(int result, bool stepped_aside)
{
    int saved_errno = errno;
    const struct sw_lifecycle *lifecycle = result <= 0 || stepped_aside ? sw_lifecycle() : NULL;
    if (lifecycle && result <= 0)
        lifecycle->forked();
    if (lifecycle && result != 0 && stepped_aside)
        lifecycle->step_back();
    errno = saved_errno;
    return result;
}

static void count_if_slow(uint64_t began_ns, struct sw_caller caller)
{
    if (began_ns && sw_pause_begin() >= began_ns + SW_NOTABLE_PAUSE && sw_in_own_process())
        sw_pause_end_at(SW_PAUSE_FORK, began_ns, caller);
}

#define FORKS(name, parameters, arguments)                                      \
    SW_HOOK(int, name, parameters)                                              \
    {                                                                           \
        bool stepped_aside = before_fork();                                     \
        uint64_t began_ns = sw_vfork_child_is_sandboxed ? 0 : sw_pause_begin(); \
        int result = SW_FORWARD(name, arguments);                               \
        if (result > 0)                                                         \
            count_if_slow(began_ns, SW_CALLER());                               \
        return after_fork(result, stepped_aside);                               \
    }

FORKS(fork, (void), ())
FORKS(daemon, (int keep_directory, int keep_streams), (keep_directory, keep_streams))
FORKS(forkpty, (int *master, char *name, const void *modes, const void *size), (master, name, modes, size))

struct sw_exec sw_before_exec(void)
{
    struct sw_exec exec = {sw_lifecycle(), sw_vfork_child_is_sandboxed};
    if (exec.lifecycle)
        exec.lifecycle->ending(SW_END_EXEC, 0);
    else if (sw_agent_on())
        sw_agent.tally->children++;
    sw_vfork_child_is_sandboxed = false;
    return exec;
}

void sw_exec_failed(struct sw_exec exec)
{
    sw_vfork_child_is_sandboxed = exec.sandboxed;
    if (exec.lifecycle)
        exec.lifecycle->exec_failed();
}

void sw_before_exit(int status)
{
    const struct sw_lifecycle *lifecycle = sw_lifecycle();
    if (lifecycle)
        lifecycle->ending(SW_END_EXIT, status & 0xff);
    /* A child of clone may have been given zeros for thread-local storage, on its parent's stack. */
    if (sw_thread_pointer())
        sw_vfork_child_is_sandboxed = false;
}

typedef char *const *words;

#define IMAGE(...) ((struct sw_image){__VA_ARGS__})

#define EXECS(name, image, parameters, arguments)   \
    SW_HOOK(int, name, parameters)                  \
    {                                               \
        SW_FITTING_ENVIRONMENT(image, environment); \
        struct sw_exec exec = sw_before_exec();     \
        int result = SW_FORWARD(name, arguments);   \
        sw_exec_failed(exec);                       \
        return result;                              \
    }

EXECS(execve, IMAGE(AT_FDCWD, path, false), (const char *path, words arguments, words environment),
      (path, arguments, fitting))
EXECS(execvpe, IMAGE(AT_FDCWD, file, true), (const char *file, words arguments, words environment),
      (file, arguments, fitting))
EXECS(fexecve, IMAGE(fd, "", false), (int fd, words arguments, words environment), (fd, arguments, fitting))
EXECS(execveat, IMAGE(directory, path, false),
      (int directory, const char *path, words arguments, words environment, int flags),
      (directory, path, arguments, fitting, flags))

SW_HOOK(int, execv, (const char *path, words arguments))
{
    return sw_hook_execve(path, arguments, environ);
}

SW_HOOK(int, execvp, (const char *file, words arguments))
{
    return sw_hook_execvpe(file, arguments, environ);
}

/* The child holds no lock on the tally until its agent starts, so the reporter must know to look again. */
#define SPAWNS(name, search, if_missing)                                                                \
    SW_HOOK_FROM(if_missing, int, name,                                                                 \
                 (pid_t * pid, const char *path, const void *actions, const void *how, words arguments, \
                  words environment))                                                                   \
    {                                                                                                   \
        SW_FITTING_ENVIRONMENT(IMAGE(AT_FDCWD, path, search), environment);                             \
        if (sw_agent_on())                                                                              \
            sw_agent.tally->children++;                                                                 \
        return SW_NEXT(name)(pid, path, actions, how, arguments, fitting);                              \
    }

SPAWNS(posix_spawn, false, NULL)
SPAWNS(posix_spawnp, true, NULL)
SPAWNS(oldest_posix_spawn, false, NULL)
SPAWNS(oldest_posix_spawnp, true, NULL)
SPAWNS(pidfd_spawn, false, sw_real_unsupported)
SPAWNS(pidfd_spawnp, true, sw_real_unsupported)

static int exec_list(int (*exec)(const char *, words, words), const char *path, char *first, va_list rest,
                     bool with_environment)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    while (va_arg(counting, char *))
        count++;
    va_end(counting);
    char *arguments[count + 1];
    arguments[0] = first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(path, arguments, with_environment ? va_arg(rest, words) : environ);
}

#define EXECS_LIST(name, by, with_environment)                                     \
    SW_HOOK(int, name, (const char *path, char *first, ...))                       \
    {                                                                              \
        va_list rest;                                                              \
        va_start(rest, first);                                                     \
        int result = exec_list(sw_hook_##by, path, first, rest, with_environment); \
        va_end(rest);                                                              \
        return result;                                                             \
    }

EXECS_LIST(execl, execve, false)
EXECS_LIST(execle, execve, true)
EXECS_LIST(execlp, execvpe, false)

#define EXITS(name)                   \
    SW_HOOK(void, name, (int status)) \
    {                                 \
        if (sw_has_thread_locals())   \
            sw_before_exit(status);   \
        SW_NEXT(name)(status);        \
    }

EXITS(_exit)
EXITS(_Exit)
