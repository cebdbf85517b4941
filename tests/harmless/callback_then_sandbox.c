/* A program with a callback confines itself. The callbacks' thread must not make that fail, die of it, or
 * stay outside. */
#include <sched.h>

#include "tests/harmless/callbacks.h"

static void unshares(void)
{
    provoke();
    if (access("/proc/self/ns/user", F_OK) == 0 && unshare(CLONE_NEWUSER) != 0)
        check(errno != EINVAL, "unshare says the process has several threads");
    provoke();
}

static void drops_privileges(void)
{
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl failed");
    check_all_threads("NoNewPrivs:\t1\n", "a thread may still gain privileges");
    if (geteuid() == 0 && setuid(NOBODY) == 0)
        check_all_threads("Uid:\t65534\t65534\t65534\t65534\n", "a thread is still root");
    provoke();
}

static void denies_a_call(void)
{
    INSTALL_FILTER(0, FORBID(reboot), PERMIT_REST);
    if (prctl(PR_GET_SECCOMP) > 0)
        check_all_threads("Seccomp:\t2\n", "a thread is outside the filter");
    provoke();
}

static void permits_little(void)
{
    selfwatch_reading reading;
    selfwatch_heartbeat heartbeat = selfwatch_heartbeat_create("sandboxed", 0);
    selfwatch_capture capture = selfwatch_capture_start("cpu");
    selfwatch_pause_begin("confining");
    INSTALL_FILTER(SECCOMP_FILTER_FLAG_TSYNC, PERMIT(write), PERMIT(exit_group), FORBID_REST);
    selfwatch_pause_end();
    selfwatch_heartbeat_beat(heartbeat);
    selfwatch_capture_stop(capture);
    selfwatch_read("cpu_ns", &reading);
    check(!selfwatch_is_watched() && !selfwatch_capture_start("cpu") &&
              !selfwatch_heartbeat_create("late", 0) && selfwatch_callback_remove(answer, NULL) &&
              !selfwatch_callback_add(answer, NULL),
          "the agent claims to be on");
}

int main(void)
{
    listen_with(answer);
    in_child(unshares, "unshare went wrong");
    in_child(drops_privileges, "dropping privileges went wrong");
    in_child(denies_a_call, "a mild filter went wrong");
    in_child(permits_little, "a strict filter killed the process");
    puts("ok");
}
