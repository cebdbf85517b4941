/* Starts children with vfork, _Fork, posix_spawn, system and popen. The first three skip fork
 * handlers and may share the parent's memory, so an agent's state can be stale or trampled. */
#include <spawn.h>

#include "tests/harmless/harmless.h"

static pid_t vfork_exec(const char *path, char **args)
{
    pid_t pid = vfork();
    if (pid == 0) {
        close(0);
        execv(path, args);
        _exit(127);
    }
    return pid;
}

int main(void)
{
    char *args[] = {"sh", "-c", "exit 7", NULL};
    for (int i = 0; i < 5; i++) {
        churn(60);
        check(exit_code(vfork_exec("/bin/sh", args)) == 7, "vfork: wrong status");
        check(exit_code(vfork_exec("/dev/null/none", args)) == 127, "failed exec: wrong status");

        pid_t pid;
#if __GLIBC_PREREQ(2, 34)
        pid = _Fork();
        if (pid == 0)
            _exit(write(1, "", 0) == 0 ? 7 : 1);
        check(exit_code(pid) == 7, "_Fork: wrong status");
#endif

        check(posix_spawn(&pid, "/bin/sh", NULL, NULL, args, environ) == 0, "posix_spawn failed");
        check(exit_code(pid) == 7, "posix_spawn: wrong status");

        int status = system("exit 7");
        check(WIFEXITED(status) && WEXITSTATUS(status) == 7, "system: wrong status");

        char text[32] = "";
        FILE *f = popen("echo hello", "r");
        check(f && fread(text, 1, sizeof text - 1, f) == 6 && !strcmp(text, "hello\n"),
              "popen: wrong output");
        check(pclose(f) == 0, "popen: wrong status");
    }
    puts("ok");
}
