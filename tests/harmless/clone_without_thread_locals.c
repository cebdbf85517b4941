/* As Chromium's sandbox does, calls chroot in a child that shares its memory and has only zeros for
 * thread-local storage. No call may fail there, since the child has no errno.
 * flags: -fno-stack-protector
 * link: -Wl,-z,now */
#include <sched.h>
#include <signal.h>

#include "harmless.h"

#define SIDE 32768
static char stack[65536] __attribute__((aligned(16))), storage[2 * SIDE] __attribute__((aligned(64)));

static int child(void *may_change_root)
{
    if (may_change_root)
        syscall(SYS_chroot, "/");
    syscall(SYS_getppid);
    _exit(0);
}

int main(void)
{
    memset(storage, 1, SIDE);
    int flags = CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD;
    void *may_change_root = chroot("/") == 0 ? stack : NULL;
    pid_t pid = clone(child, stack + sizeof stack, flags, may_change_root, NULL, storage + SIDE, NULL);
    check(exit_code(pid) == 0, "the child failed");
    check(!memchr(storage, 0, SIDE), "the child wrote below its thread pointer");
    puts("ok");
}
