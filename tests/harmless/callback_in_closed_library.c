/* A library is closed while its callback runs, and nobody removes the callback.
 * The next incident would jump into unmapped memory. */
#include <dlfcn.h>

#include "tests/harmless/callbacks.h"

int main(void)
{
    void *library = dlopen("$ORIGIN/../programs/libcallback_plugin.so", RTLD_NOW);
    check(library != NULL, "dlopen failed");
    sem_init(&called, 0, 0);
    selfwatch_callback_add((selfwatch_callback *)dlsym(library, "dawdle"), &called);
    provoke();
    check(dlclose(library) == 0, "dlclose failed");
    listen_with(answer);
    provoke();
    puts("ok");
}
