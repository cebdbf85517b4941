/* Shows which glibc the programs that were built with this one really load. */
#include <gnu/libc-version.h>
#include <stdio.h>

int main(void)
{
    return puts(gnu_get_libc_version()) == EOF;
}
