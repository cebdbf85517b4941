/* Loads, calls and unloads libraries from two threads while a third allocates. An agent that
 * unwinds can deadlock on the loader's locks or read tables of a library that is gone. */
#include <dlfcn.h>

#include "tests/harmless/harmless.h"

static void *load_libm(void *arg)
{
    for (long end = cpu_ms() + 250; cpu_ms() < end;) {
        void *lib = dlopen("libm.so.6", RTLD_NOW);
        check(lib != NULL, "cannot load libm");
        double (*power)(double, double) = dlsym(lib, "pow");
        for (int i = 0; i < 500; i++)
            check(power && power(2, 10) == 1024, "pow is missing or wrong");
        check(dlclose(lib) == 0, "dlclose failed");
    }
    return arg;
}

static void *load_libz(void *arg)
{
    for (long end = cpu_ms() + 250; cpu_ms() < end;) {
        void *lib = dlopen("libz.so.1", RTLD_LAZY);
        check(lib != NULL, "cannot load libz");
        int (*pack)(char *, unsigned long *, const char *, unsigned long) = dlsym(lib, "compress");
        char packed[64];
        unsigned long size = sizeof packed;
        check(pack && pack(packed, &size, "aaaaaaaa", 8) == 0, "compress is missing or wrong");
        check(dlclose(lib) == 0, "dlclose failed");
    }
    return arg;
}

int main(void)
{
    pthread_t a = start(load_libm, NULL), b = start(load_libz, NULL);
    churn(200);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    puts("ok");
}
