/* Makes the agent believe that it runs on glibc 2.17. Runs itself once more if it is given an argument.
 * link: -rdynamic
 */
#include <gnu/libc-version.h>
#include <stdio.h>
#include <unistd.h>

const char *gnu_get_libc_version(void)
{
    return "2.17";
}

int main(int count, char **words)
{
    if (count > 1)
        return execl(words[0], words[0], NULL);
    puts("ran");
    return 0;
}
