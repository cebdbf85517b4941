/* Installs a filter and then starts a program under it, as sandbox launchers do.
 * An agent that starts up in the new image never saw the filter being installed. */
#include "tests/harmless/sandbox.h"

/* The old loader calls stat and lseek, and libpthread installs its signal handlers as it starts. */
#if __GLIBC_PREREQ(2, 34)
#define OLD_LOADING
#else
#define OLD_LOADING PERMIT(stat), PERMIT(lseek), PERMIT(rt_sigaction),
#endif

static char *self;

static void run_again(void)
{
    execl(self, self, "confined", NULL);
    check(0, "exec failed");
}

static void without_threads(void)
{
    INSTALL_FILTER(0, FORBID(clone), FORBID(clone3), FORBID(timer_create), FORBID(socket), PERMIT_REST);
    run_again();
}

static void without_profiling(void)
{
    INSTALL_FILTER(0, FORBID(perf_event_open), FORBID(process_vm_readv), FORBID(ptrace), PERMIT_REST);
    run_again();
}

static void with_only_what_loading_needs(void)
{
    INSTALL_FILTER(0, PERMIT_BASICS, PERMIT(execve), PERMIT(access), PERMIT(openat), PERMIT(read),
                   PERMIT(pread64), PERMIT(close), PERMIT(fstat), PERMIT(newfstatat), PERMIT(arch_prctl),
                   PERMIT(set_tid_address), PERMIT(set_robust_list), PERMIT(rseq), PERMIT(prlimit64),
                   PERMIT(getrandom), PERMIT(readlink), PERMIT(readlinkat), OLD_LOADING FORBID_REST);
    run_again();
}

int main(int count, char **arguments)
{
    churn(50);
    if (count > 1)
        return 0;
    self = arguments[0];
    in_child(without_threads, "killed for a thread, a timer or a socket");
    in_child(without_profiling, "killed for profiling");
    in_child(with_only_what_loading_needs, "killed for a call that loading does not need");
    puts("ok");
}
