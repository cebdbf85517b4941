/* One thread does a little routine work all along. After 2 s another starts to spin.
 * usage: cpu_spike [calm]    calm: the spin never comes, and the program ends */
#include "tests/programs/subject.h"

static volatile unsigned long sink;

static FRAME void routine_work(void)
{
    for (unsigned long end = (unsigned long)clock() + CLOCKS_PER_SEC / 500; (unsigned long)clock() < end;)
        for (int i = 0; i < 20000; i++)
            sink = sink + 1;
}

static FRAME unsigned long scramble(unsigned long x)
{
    // clang-format off
    for (int i = 0; i < 1000000; i++) x = x * x + 12345; /* spins */
    // clang-format on
    return x;
}

static FRAME void handle_request(void)
{
    sink = scramble(sink);
}

static void *run_routine(void *unused)
{
    for (;; sleep_ms(18))
        routine_work();
    return unused;
}

static void *run_spinner(void *unused)
{
    for (;;)
        handle_request();
    return unused;
}

int main(int argc, char **argv)
{
    limit_lifetime();
    start_thread("routine", run_routine, NULL);
    sleep_ms(2000);
    if (!mode_is(argc, argv, "calm"))
        pthread_join(start_thread("spinner", run_spinner, NULL), NULL);
    return 0;
}
