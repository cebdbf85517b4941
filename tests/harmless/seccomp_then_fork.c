/* Forks workers under a filter that allows little else. */
#include "tests/harmless/sandbox.h"

static void work(void)
{
    churn(60);
}

int main(void)
{
    churn(30);
    INSTALL_FILTER(0, PERMIT_BASICS, PERMIT(clone), PERMIT(set_robust_list), PERMIT(wait4), FORBID_REST);
    in_child(work, "the first worker was killed");
    in_child(work, "the second worker was killed");
    return write(STDOUT_FILENO, "ok\n", 3) != 3;
}
