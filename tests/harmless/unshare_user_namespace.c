/* Enters a new user namespace, which the kernel allows only to a single-threaded process.
 * An agent's extra thread makes the call fail with EINVAL. */
#include <sched.h>

#include "tests/harmless/harmless.h"

int main(void)
{
    churn(100);
    if (access("/proc/self/ns/user", F_OK) == 0 && unshare(CLONE_NEWUSER) != 0)
        check(errno != EINVAL, "unshare says the process has several threads");
    churn(100);
    puts("ok");
}
