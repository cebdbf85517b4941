/* fork, exec and exit. vfork is left alone: its child must not return through a frame of ours. */
#include <errno.h>
#include <stdarg.h>
#include <sys/types.h>
#include <unistd.h>

#include "hooks/hook.h"
#include "hooks/process.h"

static void start_if_child(void)
{
    int saved_errno = errno;
    const struct sw_lifecycle *lifecycle = sw_lifecycle();
    if (lifecycle)
        lifecycle->forked();
    errno = saved_errno;
}

#define FORKS(name, parameters, arguments)    \
    SW_HOOK(int, name, parameters)            \
    {                                         \
        int result = SW_NEXT(name) arguments; \
        if (result <= 0)                      \
            start_if_child();                 \
        return result;                        \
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
    sw_vfork_child_is_sandboxed = false;
}

#define EXECS(name, parameters, arguments)      \
    SW_HOOK(int, name, parameters)              \
    {                                           \
        struct sw_exec exec = sw_before_exec(); \
        int result = SW_NEXT(name) arguments;   \
        sw_exec_failed(exec);                   \
        return result;                          \
    }

typedef char *const *words;
EXECS(execve, (const char *path, words arguments, words environment), (path, arguments, environment))
EXECS(execv, (const char *path, words arguments), (path, arguments))
EXECS(execvp, (const char *file, words arguments), (file, arguments))
EXECS(execvpe, (const char *file, words arguments, words environment), (file, arguments, environment))
EXECS(fexecve, (int fd, words arguments, words environment), (fd, arguments, environment))
EXECS(execveat, (int directory, const char *path, words arguments, words environment, int flags),
      (directory, path, arguments, environment, flags))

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
        sw_before_exit(status);       \
        SW_NEXT(name)(status);        \
    }

EXITS(_exit)
EXITS(_Exit)
