/* Relies on open() returning the lowest free descriptor, including to replace stdin.
 * An agent that holds a low descriptor, or opens one briefly from its own thread, shifts it. */
#include <fcntl.h>

#include "tests/harmless/harmless.h"

int main(void)
{
    /* Close-on-exec descriptors cannot have been inherited. */
    int lowest = 0;
    for (int flags; (flags = fcntl(lowest, F_GETFD)) >= 0; lowest++)
        check(!(flags & FD_CLOEXEC), "a low descriptor was taken before main");

    for (long end = cpu_ms() + 600; cpu_ms() < end;) {
        int fd = open("/dev/null", O_RDONLY);
        check(fd == lowest, "open skipped the lowest free descriptor");
        close(fd);
        close(0);
        check(open("/dev/null", O_RDONLY) == 0, "descriptor 0 was taken while it was free");
        if (lowest == 0)
            close(0);
    }
    puts("ok");
}
