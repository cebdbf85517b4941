/* Locks its memory under the usual limit of 8 MiB, as programs that hold keys do.
 * The kernel compares the limit with the whole address space, an agent's reservations included. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "tests/harmless/sandbox.h"

int main(void)
{
    struct rlimit limit = {8 << 20, 8 << 20};
    int limited = setrlimit(RLIMIT_MEMLOCK, &limit) == 0;
    if (geteuid() == 0 && setuid(NOBODY) != 0)
        check(errno == EINVAL || errno == EPERM, "setuid failed");
    churn(30);
    if (limited)
        check(mlockall(MCL_CURRENT | MCL_FUTURE) == 0, "mlockall failed");
    void *volatile block = malloc(2 << 20);
    check(block != NULL, "no room is left under the limit");
    churn(100);
    free(block);
    puts("ok");
}
