/* Its filter makes close_range fail as on an old kernel, and makes unshare fatal. The program calls neither,
 * and its descriptors must stay its own. */
#include <fcntl.h>

#include "tests/harmless/sandbox.h"

static void work(void)
{
    churn(30);
}

int main(void)
{
    int ends[2];
    char byte;
    check(pipe2(ends, O_NONBLOCK) == 0, "pipe failed");
    INSTALL_FILTER(0, ON_CALL(close_range, SECCOMP_RET_ERRNO | ENOSYS), FORBID(unshare), PERMIT_REST);
    close(ends[1]);
    check(read(ends[0], &byte, 1) == 0, "someone still holds the pipe open");
    usleep(200000);
    check(dup(ends[0]) == ends[1], "the lowest free descriptor was taken");
    in_child(work, "a child was killed");
    puts("ok");
}
