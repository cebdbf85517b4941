/* A single-threaded program gives up all capabilities and forbids new privileges.
 * Both settings are per thread, so an agent's thread would keep what the program gave up. */
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/harmless/harmless.h"

int main(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {{0}};
    churn(50);
    int dropped = syscall(SYS_capset, &header, none) == 0;
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl failed");
    churn(200);
    if (dropped)
        check_all_threads("CapPrm:\t0000000000000000\n", "a thread kept its capabilities");
    check_all_threads("NoNewPrivs:\t1\n", "a thread may still gain privileges");
    puts("ok");
}
