/* Limits itself to 16 descriptors, before and after exec, and works with all of them in use.
 * An agent could take a slot, or fail badly when it cannot open anything or move a descriptor up. */
#include <fcntl.h>
#include <sys/resource.h>

#include "tests/harmless/harmless.h"

int main(int argc, char **argv)
{
    if (argc == 1) {
        struct rlimit limit = {16, 16};
        for (int fd = 3; fd < (int)limit.rlim_cur; fd++)
            close(fd);
        check(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit failed");
    }
    churn(50);
    for (int fd = 3; fd < 16; fd++)
        check(open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0, "fewer than 13 descriptors were free");
    churn(200);
    if (argc == 1) {
        execl("/proc/self/exe", argv[0], "again", (char *)NULL);
        check(0, "exec failed");
    }
    puts("ok");
}
