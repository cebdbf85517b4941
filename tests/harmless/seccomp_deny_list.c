/* Forbids the calls that service managers and container runtimes commonly forbid, a group at a time. */
#include "tests/harmless/sandbox.h"

static void *work(void *unused)
{
    churn(30);
    return unused;
}

static void work_briefly(void)
{
    churn(20);
}

static void go_on(void)
{
    pthread_join(start(work, NULL), NULL);
    in_child(work_briefly, "a grandchild was killed");
    churn(30);
}

static void without_debugging(void)
{
    INSTALL_FILTER(0, FORBID(perf_event_open), FORBID(ptrace), FORBID(process_vm_readv), FORBID(bpf),
                   PERMIT_REST);
    go_on();
}

static void without_network(void)
{
    INSTALL_FILTER(0, FORBID(socket), FORBID(socketpair), FORBID(connect), PERMIT_REST);
    go_on();
}

static void without_oddities(void)
{
    INSTALL_FILTER(0, FORBID(ioctl), FORBID(memfd_create), FORBID(unshare), FORBID(mbind), FORBID(socketpair),
                   FORBID(kill), FORBID(rename), FORBID(fchmod), FORBID(statfs), FORBID(sysinfo),
                   PERMIT_REST);
    go_on();
}

int main(void)
{
    in_child(without_debugging, "killed for a debugging call");
    in_child(without_network, "killed for a network call");
    in_child(without_oddities, "killed for an unusual call");
    without_debugging();
    puts("ok");
}
