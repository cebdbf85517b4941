#include "injector/actions/origin.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/abi/functions.h"
#include "agent/abi/run.h"
#include "analyzers/base/memory.h"
#include "injector/launch/agent_path.h"

void sw_origin_take(struct sw_origin_state *origin)
{
    size_t count = 0;
    while (environ[count])
        count++;
    origin->environment = sw_copy(environ, (count + 1) * sizeof *environ);
    origin->directory = getcwd(NULL, 0);
    origin->umask = umask(0);
    umask(origin->umask);
}

/* By the system call, since glibc refuses to touch its own two signals, which may have come ignored. */
static void reset_signals(void)
{
    const struct sigaction by_default = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &by_default, NULL, (NSIG - 1) / 8);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

bool sw_origin_enter(const struct sw_origin_state *origin, struct sw_error *error)
{
    environ = origin->environment;
    unsetenv(SW_RUN_VARIABLE);
    unsetenv(SW_FUNCTIONS_VARIABLE);
    SW_AUTO_FREE char *preload = sw_users_preload_list();
    if (*preload)
        setenv("LD_PRELOAD", preload, 1);
    else
        unsetenv("LD_PRELOAD");
    umask(origin->umask);
    reset_signals();
    if (origin->directory && chdir(origin->directory) == 0)
        return true;
    return sw_fail_errno(error, origin->directory ? errno : ENOENT,
                         "cannot enter the directory that selfwatch was started in");
}
