/* Stands still for as many milliseconds as each line of input says, and prints what its callback hears. */
#include "tests/programs/self_care.h"

int main(void)
{
    char line[32];
    setvbuf(stdout, NULL, _IOLBF, 0);
    selfwatch_callback_add(print_incident, NULL);
    printf("pid %d\n", getpid());
    while (fgets(line, sizeof line, stdin)) {
        selfwatch_pause_begin("asked");
        usleep((useconds_t)strtoul(line, NULL, 10) * 1000);
        selfwatch_pause_end();
    }
    return 0;
}
