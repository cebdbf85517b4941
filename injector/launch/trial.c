#include "injector/launch/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/abi/ring.h"
#include "analyzers/base/text.h"
#include "injector/launch/agent_path.h"
#include "injector/launch/tally.h"

static bool found_recording;

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)place;
    found_recording |= type == FTW_F && facts->st_size > 0;
    remove(path);
    return 0;
}

/* A container's root may be read-only. */
static char *make_directory(void)
{
    const char *const parents[] = {getenv("TMPDIR"), P_tmpdir, SW_SHM_DIRECTORY};
    for (size_t i = 0; i < sizeof parents / sizeof *parents; i++) {
        char *path = parents[i] ? sw_format("%s/selfwatch-trial-XXXXXX", parents[i]) : NULL;
        if (path && mkdtemp(path))
            return path;
        free(path);
    }
    return NULL;
}

static _Noreturn void become_subject(const char *preloaded, const char *directory)
{
    const char *library_path = getenv("LD_LIBRARY_PATH");
    char *const environment[] = {sw_format("LD_PRELOAD=%s", preloaded),
                                 sw_format("SELFWATCH_OUTPUT=%s", directory),
                                 library_path ? sw_format("LD_LIBRARY_PATH=%s", library_path) : NULL, NULL};
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    execle((const char *)getauxval(AT_EXECFN), "selfwatch", "--version", NULL, environment);
    _exit(EXIT_FAILURE);
}

enum sw_trial sw_trial_run(struct sw_error *error)
{
    SW_AUTO_FREE char *preloaded = sw_agent_preload_list(error);
    if (!preloaded)
        return SW_TRIAL_NOT_MADE;
    SW_AUTO_FREE char *directory = make_directory();
    if (!directory) {
        sw_fail(error, "no temporary directory can be made");
        return SW_TRIAL_NOT_MADE;
    }
    int status = 0;
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0)
        become_subject(preloaded, directory);
    int problem = child > 0 && waitpid(child, &status, 0) == child ? 0 : errno;
    if (!problem)
        sw_remove_ring_of(child);
    found_recording = false;
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (problem)
        sw_fail(error, "no process can be started: %s", strerror(problem));
    else if (WIFSIGNALED(status))
        sw_fail(error, "a watched program was killed: %s", strsignal(WTERMSIG(status)));
    else if (status != 0)
        sw_fail(error, "a watched program failed with status %d", WEXITSTATUS(status));
    else if (!found_recording)
        sw_fail(error, "nothing was recorded, so programs run unwatched");
    else
        return SW_TRIAL_RECORDED;
    return SW_TRIAL_FAILED;
}
