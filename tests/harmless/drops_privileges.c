/* Drops from root to nobody, confirms every thread did, and keeps working and forking.
 * An agent thread unknown to libc stays root; an agent's root-owned files become unreachable. */
#include <grp.h>

#include "tests/harmless/harmless.h"

int main(void)
{
    churn(50);
    if (geteuid() == 0 && setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0) {
        churn(300);
        check_all_threads("Uid:\t65534\t65534\t65534\t65534\n", "a thread kept its user id");
        check_all_threads("Gid:\t65534\t65534\t65534\t65534\n", "a thread kept its group id");
        check(setuid(0) == -1, "root could be regained");
        pid_t pid = fork();
        if (pid == 0) {
            churn(50);
            exit(0);
        }
        check(exit_code(pid) == 0, "an unprivileged child failed");
    }
    puts("ok");
}
