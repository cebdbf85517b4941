/* posix_spawn refuses a file with no #! line, and its first version hands that file to the shell. Each caller
 * must get the version that it was linked against. */
#include <spawn.h>
#include <sys/stat.h>

#include "tests/harmless/harmless.h"

__typeof__(posix_spawn) first_posix_spawn, first_posix_spawnp;
__asm__(".symver first_posix_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver first_posix_spawnp, posix_spawnp@GLIBC_2.2.5");

/* The child's exit status, or minus the error. */
static int run(__typeof__(posix_spawn) *spawn, char *path)
{
    pid_t child;
    int error = spawn(&child, path, NULL, NULL, (char *[]){path, NULL}, environ);
    return error ? -error : exit_code(child);
}

int main(void)
{
    static const char text[] = "exit 7\n";
    char path[] = "/tmp/spawn-versions-XXXXXX";
    int fd = mkstemp(path);
    check(fd >= 0 && write(fd, text, strlen(text)) > 0 && fchmod(fd, 0700) == 0 && close(fd) == 0,
          "cannot write the script");
    int results[] = {run(posix_spawn, path), run(posix_spawnp, path), run(first_posix_spawn, path),
                     run(first_posix_spawnp, path)};
    unlink(path);
    check(results[0] == -ENOEXEC && results[1] == -ENOEXEC, "a file with no #! was run");
    check(results[2] == 7 && results[3] == 7, "the first version did not use the shell");
    puts("ok");
}
