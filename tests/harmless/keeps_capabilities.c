/* Changes user but keeps one capability, and then uses it. glibc repeats setgid in every thread and aborts
 * if the results differ, as they do in a thread that missed one of the steps. */
#include <grp.h>
#include <linux/capability.h>

#include "tests/harmless/sandbox.h"

static void keep_one(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct one[2] = {{1U << CAP_SETGID, 1U << CAP_SETGID, 0}};
    check(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0, "prctl failed");
    if (geteuid() != 0 || setuid(NOBODY) != 0)
        return;
    churn(30);
    check(syscall(SYS_capset, &header, one) == 0, "capset failed");
    check(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0, "the capability is gone");
    churn(30);
    check_all_threads("CapPrm:\t0000000000000040\n", "a thread has other capabilities");
}

static void by_system_call(void)
{
    if (geteuid() != 0 || syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY) != 0)
        return;
    churn(30);
    check_all_threads("Uid:\t65534\t65534\t65534\t65534\n", "a thread is still root");
    check(setuid(0) != 0, "became root again");
}

int main(void)
{
    in_child(by_system_call, "changing user by system call failed");
    keep_one();
    puts("ok");
}
