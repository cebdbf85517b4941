/* Hides the preloaded files, installs a filter and starts a program, as bubblewrap does for WebKit.
 * A loader that is still asked to preload the agent complains on standard error. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "tests/harmless/sandbox.h"

/* The system's own folders stay, since the program needs them. */
static void hide_preloaded_files(void)
{
    const char *list = getenv("LD_PRELOAD");
    char *copy = strdup(list ? list : "");
    if (unshare(CLONE_NEWNS | (geteuid() ? CLONE_NEWUSER : 0)) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        exit(0);
    for (char *path; (path = strsep(&copy, ": "));) {
        char *name = strrchr(path, '/');
        if (!name || name == path)
            continue;
        *name = '\0';
        if (access(path, F_OK) == 0 && strncmp(path, "/usr", 4) != 0 && strncmp(path, "/lib", 4) != 0 &&
            mount("none", path, "tmpfs", 0, NULL) != 0)
            exit(0);
    }
}

static int complaints[2];

static void start_confined(void)
{
    hide_preloaded_files();
    INSTALL_FILTER(0, FORBID(timer_create), PERMIT_REST);
    dup2(complaints[1], STDERR_FILENO);
    execl("/bin/true", "true", NULL);
    check(0, "exec failed");
}

int main(void)
{
    check(pipe2(complaints, O_NONBLOCK) == 0, "pipe failed");
    in_child(start_confined, "the confined program failed");
    check(read(complaints[0], &(char){0}, 1) < 0, "the loader complained");
    puts("ok");
}
