/* Hides /proc, installs a filter and starts a program under it, as sandbox launchers do.
 * An agent that starts up in the new image cannot count its filters, and asking prctl may be fatal. */
#include <sched.h>
#include <sys/mount.h>

#include "tests/harmless/sandbox.h"

static void hide_proc(void)
{
    if (unshare(CLONE_NEWNS | (geteuid() ? CLONE_NEWUSER : 0)) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", "/proc", "tmpfs", 0, NULL) != 0)
        exit(0);
}

static void run_true(void)
{
    execl("/bin/true", "true", NULL);
    check(0, "exec failed");
}

static void without_prctl(void)
{
    hide_proc();
    INSTALL_FILTER(0, FORBID(prctl), PERMIT_REST);
    run_true();
}

static void with_a_mild_filter_first(void)
{
    hide_proc();
    INSTALL_FILTER(0, FORBID(ptrace), PERMIT_REST);
    INSTALL_FILTER(0, FORBID(clone), FORBID(clone3), PERMIT_REST);
    run_true();
}

int main(void)
{
    in_child(without_prctl, "killed for asking about filters");
    in_child(with_a_mild_filter_first, "killed because two filters passed for one");
    puts("ok");
}
