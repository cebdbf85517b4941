/* Recovers from stack overflows on a signal stack, as language runtimes do, and goes on allocating. */
#include <setjmp.h>
#include <signal.h>

#include "tests/harmless/harmless.h"

static sigjmp_buf back;
static volatile int forever = 1;

static void on_overflow(int number)
{
    siglongjmp(back, number);
}

static int descend(int depth) // NOLINT(misc-no-recursion): what is being tested
{
    volatile int frame[16] = {depth};
    for (volatile int i = 0; i < 300; i++)
        continue;
    if (depth % 16 == 0)
        (void)!write(-1, "", 1);
    return forever ? descend(depth + 1) + frame[0] : 0;
}

static void overflow(void)
{
    if (!sigsetjmp(back, 1))
        check(descend(0) < 0, "the stack has no end");
}

static void *work(void *unused)
{
    static char stack[32 << 10];
    stack_t old;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &old);
    check(old.ss_flags & SS_DISABLE, "a new thread has a signal stack");
    for (int i = 0; i < 40; i++) {
        overflow();
        churn(2);
    }
    return unused;
}

int main(void)
{
    pthread_attr_t small;
    pthread_t worker;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_overflow, .sa_flags = SA_ONSTACK}, NULL);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    check(pthread_create(&worker, &small, work, NULL) == 0, "pthread_create failed");
    pthread_join(worker, NULL);
    puts("ok");
}
