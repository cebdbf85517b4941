/* Locks its memory under seccomp filters of its own, which forbid calls that the program never makes. */
#include "tests/harmless/locking.h"

static void without_debugging(void)
{
    INSTALL_FILTER(0, FORBID(ptrace), PERMIT_REST);
    lock_everything();
}

static void without_mlock2(void)
{
    INSTALL_FILTER(0, FORBID(mlock2), PERMIT_REST);
    lock_everything();
}

static void without_threads_or_munlock(void)
{
    INSTALL_FILTER(0, FORBID(clone), FORBID(clone3), PERMIT_REST);
    INSTALL_FILTER(0, FORBID(munlock), FORBID(mlock2), PERMIT_REST);
    lock_everything();
}

static void refused_by_the_filter(void)
{
    INSTALL_FILTER(0, ON_CALL(mlockall, SECCOMP_RET_ERRNO | ENOMEM), PERMIT_REST);
    check(mlockall(MCL_CURRENT) == -1 && errno == ENOMEM, "mlockall got round the filter");
}

int main(void)
{
    /* An agent cannot try calls under an inherited filter once it may not clone. */
    int inherited = prctl(PR_GET_SECCOMP) > 0;
    if (take_usual_lock_limit()) {
        in_child(without_debugging, "failed under a mild filter");
        in_child(without_mlock2, "failed without mlock2");
        if (!inherited)
            in_child(without_threads_or_munlock, "failed under two strict filters");
        in_child(refused_by_the_filter, "a refusal was hidden");
    }
    puts("ok");
}
