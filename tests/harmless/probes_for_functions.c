/* Asks whether the C library has its later functions, as runtimes do. None may seem to exist that does not,
 * and those that exist must work. */
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <spawn.h>
#include <stdint.h>

#include "tests/harmless/harmless.h"

typedef int spawn_function(int *, const char *, const void *, const void *, char *const *, char *const *);
typedef int open_function(int, const char *, const void *, size_t);

extern spawn_function weak_pidfd_spawnp __asm__("pidfd_spawnp") __attribute__((weak));
extern open_function weak_openat2 __asm__("openat2") __attribute__((weak));

static const struct {
    const char *name;
    int since;
} later[] = {{"pthread_cond_clockwait", 30},
             {"pthread_mutex_clocklock", 30},
             {"getdents64", 30},
             {"pthread_clockjoin_np", 31},
             {"stat", 33},
             {"close_range", 34},
             {"closefrom", 34},
             {"execveat", 34},
             {"epoll_pwait2", 35},
             {"pidfd_spawn", 39},
             {"openat2", 43}};

static void try_spawn(spawn_function *spawn)
{
    int fd, error = spawn(&fd, "true", NULL, NULL, (char *[]){"true", NULL}, environ), status;
    check(error == ENOSYS || (!error && wait(&status) > 0 && status == 0), "pidfd_spawnp failed");
}

static void try_open(open_function *open_at)
{
    const uint64_t how[3] = {O_RDONLY};
    check(open_at(AT_FDCWD, "/dev/null", how, sizeof how) >= 0 || errno == ENOSYS, "openat2 failed");
    check(open_at(AT_FDCWD, "/dev/null", (void *)8, sizeof how) < 0, "openat2 took a bad pointer");
}

int main(void)
{
    long minor = strtol(gnu_get_libc_version() + strlen("2."), NULL, 10);
    for (size_t i = 0; i < sizeof later / sizeof *later; i++)
        check(!dlsym(RTLD_DEFAULT, later[i].name) == (minor < later[i].since), later[i].name);
    check(!weak_pidfd_spawnp == (minor < 39), "the weak reference to pidfd_spawnp is wrong");
    check(!weak_openat2 == (minor < 43), "the weak reference to openat2 is wrong");

    spawn_function *spawn = dlvsym(RTLD_DEFAULT, "pidfd_spawnp", "GLIBC_2.39");
    open_function *open_at = dlvsym(RTLD_DEFAULT, "openat2", "GLIBC_2.43");
    if (spawn)
        try_spawn(spawn);
    if (open_at)
        try_open(open_at);
    puts("ok");
}
