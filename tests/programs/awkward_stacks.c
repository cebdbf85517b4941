/* Allocates and spins under the kind of frame that its first argument names. Libraries to load may follow.
 * flags: -fomit-frame-pointer
 * link: dl
 */
#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>

#include "tests/programs/subject.h"

static void *volatile kept;
static volatile size_t variable = 1000;

static FRAME void innermost(void)
{
    for (int round = 0; round < 20; round++) {
        kept = malloc(1000);
        for (clock_t until = clock() + CLOCKS_PER_SEC / 200; clock() < until;)
            for (volatile int i = 0; i < 100000; i++)
                continue;
    }
}

static FRAME void on_signal(int number)
{
    (void)number;
    innermost(); // NOLINT(bugprone-signal-handler,cert-sig30-c): raise delivers it at a safe moment
}

static FRAME void through_signal(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
}

static FRAME void through_alloca(void)
{
    kept = alloca(variable);
    innermost();
}

/* With both, GCC finds the caller's frame through a pointer that it saves on the stack. */
static FRAME void through_realigned(void)
{
    _Alignas(256) char aligned[256];
    kept = aligned;
    kept = alloca(variable);
    innermost();
}

static FRAME void through_library(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*call)(void (*)(void)) = library ? (void (*)(void (*)(void)))dlsym(library, name) : NULL;
    if (!call)
        abort();
    call(innermost);
    dlclose(library);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (mode_is(argc, argv, "signal"))
        through_signal();
    if (mode_is(argc, argv, "alloca"))
        through_alloca();
    if (mode_is(argc, argv, "realigned"))
        through_realigned();
    for (int i = 2; i + 1 < argc; i += 2)
        through_library(argv[i], argv[i + 1]);
    kept = NULL;
}
