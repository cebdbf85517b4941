/* A write to /dev/null succeeds even if its bytes cannot be read. */
#include <fcntl.h>
#include <sys/mman.h>

#include "tests/harmless/harmless.h"

int main(void)
{
    char *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(mprotect(pages + 4096, 4096, PROT_NONE) == 0, "mprotect");
    int kept = dup(STDERR_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    ssize_t written = write(STDERR_FILENO, pages + 4096, 100) + write(STDERR_FILENO, pages + 4090, 100);
    dup2(kept, STDERR_FILENO);
    check(written == 200, "a write failed");
    puts("ok");
}
