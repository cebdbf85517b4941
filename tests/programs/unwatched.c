/* A subject for attach. One thread spins, and one sleeps in a call that any stop or signal would end.
 * It answers each line of input with the number of interruptions. usage: unwatched [private] */
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

#include "tests/programs/subject.h"

static atomic_int interruptions;

static FRAME void *spin(void *unused)
{
    for (volatile unsigned long turns = 1; turns; turns++)
        continue;
    return unused;
}

static FRAME void *doze(void *unused)
{
    int poller = epoll_create1(0);
    struct epoll_event event;
    if (poller < 0)
        return unused;
    for (;;)
        if (epoll_wait(poller, &event, 1, 200) < 0)
            interruptions++;
}

int main(int argc, char **argv)
{
    limit_lifetime();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_DUMPABLE, !mode_is(argc, argv, "private"));
    start_thread("spinner", spin, NULL);
    start_thread("sleeper", doze, NULL);
    setlinebuf(stdout);
    puts("ready");
    for (char line[16]; fgets(line, sizeof line, stdin);)
        printf("%d interruptions\n", interruptions);
    return 0;
}
