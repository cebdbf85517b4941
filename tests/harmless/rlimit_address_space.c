/* Lives within 64 MiB of address space, before and after exec, needs 40 MiB and survives ENOMEM.
 * An agent's reservations and thread arena eat the budget, and its own mmap calls start to fail. */
#include <sys/resource.h>

#include "tests/harmless/harmless.h"

int main(int argc, char **argv)
{
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = 64 << 20;
    churn(50);
    check(setrlimit(RLIMIT_AS, &limit) == 0, "setrlimit failed");

    void *blocks[256];
    int count = 0;
    while (count < 256 && (blocks[count] = malloc(256 << 10)))
        count++;
    check(count >= 160, "less than 40 MiB was left for the program");
    free(blocks[--count]);
    churn(200);
    while (count)
        free(blocks[--count]);

    if (argc == 1) {
        execl("/proc/self/exe", argv[0], "again", (char *)NULL);
        check(0, "exec failed");
    }
    puts("ok");
}
