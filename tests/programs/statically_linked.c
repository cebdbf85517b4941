/* link: -static */
#include <stdio.h>

int main(void)
{
    puts("ran");
    return 7;
}
