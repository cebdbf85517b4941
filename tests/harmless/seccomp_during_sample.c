/* Installs a long filter from a stack of its own making, as a sandbox that began with clone does.
 * A sample that falls due during the call is taken as it returns, with the filter already in force. */
#include <ucontext.h>

#include "tests/harmless/sandbox.h"

#define PADDING 4000

static long lead_ms;

static void confine(void)
{
    static struct sock_filter rules[PADDING + 3];
    for (int i = 0; i < PADDING; i++)
        rules[i] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    const struct sock_filter verdicts[] = {FORBID(process_vm_readv), PERMIT_REST};
    memcpy(rules + PADDING, verdicts, sizeof verdicts);
    burn(lead_ms);
    install_filter(0, &(struct sock_fprog){PADDING + 3, rules});
}

static void confine_on_own_stack(void)
{
    static char stack[256 * 1024];
    ucontext_t back, context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    context.uc_link = &back;
    makecontext(&context, confine, 0);
    swapcontext(&back, &context);
}

int main(void)
{
    for (int i = 0; i < 40; i++) {
        lead_ms = i % 10;
        in_child(confine_on_own_stack, "killed by its filter as it installed it");
    }
    puts("ok");
}
