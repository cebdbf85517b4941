#include "agent/watch/own_descriptors.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "agent/core/base/futex.h"
#include "agent/core/base/pages.h"
#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/core/state/run.h"
#include "agent/watch/process/proc.h"

#define GO_BETWEEN_STACK_SIZE (256 * SW_KIB)

/* glibc's second name for clone, which sanitizers do not take for a fork. */
extern int sw_libc_clone(int (*body)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

struct creation {
    int (*create)(void);
    int error;
};

static bool table_is_copy;

static int go_between(void *context)
{
    struct creation *creation = context;
    creation->error = creation->create();
    return 0;
}

/* pthread_create always shares its caller's table, so a thread cloned without CLONE_FILES makes the call.
 * Like a child of vfork, that thread borrows the thread-local variables of the one that waits for it.
 * CLONE_VFORK itself would keep the waiter from answering a setuid, which pthread_create may wait for. */
static int create_with_copied_table(int (*create)(void))
{
    const int flags =
        CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_CHILD_CLEARTID;
    struct creation creation = {create, 0};
    _Atomic int running = true;
    char *stack = sw_pages_map(GO_BETWEEN_STACK_SIZE);
    if (!stack)
        return ENOMEM;
    int tid =
        sw_libc_clone(go_between, stack + GO_BETWEEN_STACK_SIZE, flags, &creation, NULL, NULL, &running);
    if (tid > 0) {
        while (running)
            SW_SYSCALL(futex, &running, FUTEX_WAIT, true, NULL);
        sw_await_thread_gone(tid);
    } else {
        creation.error = errno;
    }
    sw_pages_unmap(stack, GO_BETWEEN_STACK_SIZE);
    return creation.error;
}

int sw_own_descriptors_create_thread(int (*create)(void))
{
    /* close_range came with Linux 5.9, and filters commonly refuse unshare or kill for it. */
    table_is_copy = sw_agent.filtered && SW_SYSCALL(close_range, ~0U, ~0U, 0) < 0;
    return table_is_copy ? create_with_copied_table(create) : create();
}

static bool close_unless_kept(int directory, const char *name, void *kept)
{
    int fd = (int)sw_take_number(&name, 10);
    if (fd != directory && fd != *(int *)kept)
        SW_SYSCALL(close, fd);
    return true;
}

static void close_one_by_one(int kept)
{
    SW_SYSCALL(close, kept == 0);
    long directory = SW_SYSCALL(openat, AT_FDCWD, "/proc/thread-self/fd", O_RDONLY | O_DIRECTORY);
    if (directory >= 0) {
        sw_list_directory((int)directory, close_unless_kept, &kept);
        SW_SYSCALL(close, directory);
        return;
    }
    struct rlimit limit = {0, 0};
    SW_SYSCALL(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    for (int fd = 0; (rlim_t)fd < limit.rlim_cur; fd++)
        if (fd != kept)
            SW_SYSCALL(close, fd);
}

bool sw_own_descriptors_take(int kept)
{
    if (!table_is_copy && SW_SYSCALL(close_range, kept + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0) {
        if (kept > 0)
            SW_SYSCALL(close_range, 0, kept - 1, 0);
        return true;
    }
    if (!table_is_copy && (sw_agent.filtered || SW_SYSCALL(unshare, CLONE_FILES) < 0))
        return false;
    close_one_by_one(kept);
    return true;
}
