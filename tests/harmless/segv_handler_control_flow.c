/* Uses SIGSEGV as a write barrier, as garbage collectors do. An agent could replace the handler,
 * treat the fault as a crash, or send the program faults from its own memory probing. */
#include <signal.h>
#include <sys/mman.h>

#include "tests/harmless/harmless.h"

enum { PAGE = 4096, PAGES = 16 };
static volatile char *heap;
static volatile sig_atomic_t faults;

static void on_fault(int sig, siginfo_t *info, void *context)
{
    (void)sig, (void)context;
    size_t offset = (char *)info->si_addr - heap;
    check(offset < PAGE * PAGES, "a fault arrived that is not ours");
    mprotect((char *)heap + offset / PAGE * PAGE, PAGE, PROT_READ | PROT_WRITE);
    faults++;
}

int main(void)
{
    heap = mmap(NULL, PAGE * PAGES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(heap != MAP_FAILED, "mmap failed");
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, old;
    sigaction(SIGSEGV, &action, &old);
    check(old.sa_handler == SIG_DFL, "SIGSEGV already had a handler");

    for (long end = cpu_ms() + 500; cpu_ms() < end;) {
        faults = 0;
        mprotect((char *)heap, PAGE * PAGES, PROT_READ);
        for (int i = 0; i < PAGES; i++)
            heap[i * PAGE] = (char)i;
        check(faults == PAGES, "expected exactly one fault per page");
    }
    puts("ok");
}
