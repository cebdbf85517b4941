/* Switches among makecontext coroutines that allocate on 8 KiB stacks between guard pages.
 * An agent could overflow them, or read past their top assuming the thread's own stack bounds. */
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/harmless/harmless.h"

enum { COUNT = 10, TURNS = 10, STACK = 8192, GUARD = 65536 };
static ucontext_t scheduler, coroutine[COUNT];
static int turns[COUNT];

static void body(int id)
{
    for (int i = 0; i < TURNS; i++) {
        churn(5);
        turns[id]++;
        swapcontext(&coroutine[id], &scheduler);
    }
}

static void create(int id)
{
    char *area = mmap(NULL, STACK + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(area != MAP_FAILED && mprotect(area + GUARD, STACK, PROT_READ | PROT_WRITE) == 0,
          "cannot map a stack");
    getcontext(&coroutine[id]);
    coroutine[id].uc_stack = (stack_t){.ss_sp = area + GUARD, .ss_size = STACK};
    coroutine[id].uc_link = &scheduler;
    makecontext(&coroutine[id], (void (*)(void))body, 1, id);
}

int main(void)
{
    churn(1); /* Resolves the symbols here: lazy binding needs stack too. */
    for (int id = 0; id < COUNT; id++)
        create(id);
    for (int n = 0; n < COUNT * (TURNS + 1); n++)
        swapcontext(&scheduler, &coroutine[n % COUNT]);
    for (int id = 0; id < COUNT; id++)
        check(turns[id] == TURNS, "a coroutine missed a turn");
    puts("ok");
}
