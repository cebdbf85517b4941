/* link: -static */
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    puts("ran");
    return argc > 1 && strcmp(argv[1], "succeed") == 0 ? 0 : 7;
}
