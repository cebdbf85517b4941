/* Relies on the loader's state: dlerror's pending message, RTLD_NEXT, and libraries in a namespace of their
 * own. A hook that looks its real function up late clears the message. */
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>

#include "tests/harmless/sandbox.h"

static void make_first_calls(void)
{
    char byte;
    int fd = open("/dev/zero", O_RDONLY);
    check(pread(fd, &byte, 1, 0) == 1 && poll(NULL, 0, 0) == 0 && close(fd) == 0, "a call failed");
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    churn(30);
}

int main(void)
{
    check(dlerror() == NULL, "an error is pending at the start");
    check(dlopen("libnonexistent.so", RTLD_NOW) == NULL, "loaded what does not exist");
    make_first_calls();
    const char *message = dlerror();
    check(message && strstr(message, "libnonexistent.so"), "the pending message was lost");
    in_child(make_first_calls, "the child failed");
    check(strstr(message, "libnonexistent.so") != NULL, "the message was freed");

    void *(*allocate)(size_t) = dlsym(RTLD_NEXT, "malloc");
    check(allocate && !dlerror(), "there is no next malloc");
    free(allocate(1 << 20));

    for (int i = 0; i < 5; i++) {
        void *library = dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW);
        check(library != NULL, "dlmopen failed");
        double (*cosine)(double) = dlsym(library, "cos");
        for (long end = cpu_ms() + 10; cpu_ms() < end;)
            check(cosine(0) == 1, "the library computes wrongly");
        dlclose(library);
    }
    puts("ok");
}
