/* Loads a library by a path starting at $ORIGIN, which the loader takes from dlopen's caller.
 * An agent that wraps dlopen becomes that caller, which also breaks RUNPATH searches. */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <link.h>

#include "tests/harmless/harmless.h"

int main(void)
{
    char dir[PATH_MAX] = "", path[3 * PATH_MAX] = "$ORIGIN";
    check(readlink("/proc/self/exe", dir, sizeof dir - 1) > 0, "cannot find the executable");
    *strrchr(dir, '/') = '\0';
    char *end = path + strlen(path);
    for (char *c = dir; *c; c++)
        if (*c == '/')
            end = stpcpy(end, "/..");
    Dl_info libc;
    check(dladdr(gnu_get_libc_version(), &libc), "cannot find the C library");
    stpcpy(end, libc.dli_fname);
    stpcpy(strrchr(end, '/'), "/libBrokenLocale.so.1");

    struct link_map *map = NULL;
    void *lib = dlopen(path, RTLD_NOW);
    check(lib && dlinfo(lib, RTLD_DI_LINKMAP, &map) == 0, "library not found from $ORIGIN");
    check(!strncmp(map->l_name, dir, strlen(dir)), "$ORIGIN was not the executable's directory");
    puts("ok");
}
