/* Preloaded, makes glibc seem to be of a release that nobody has tested. */
// build: shared
#include <gnu/libc-version.h>

const char *gnu_get_libc_version(void)
{
    return "2.999";
}
