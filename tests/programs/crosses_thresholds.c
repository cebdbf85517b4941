/* Does what the latest letter on its standard input says, until that ends. */
#include <fcntl.h>
#include <poll.h>
#include <selfwatch.h>

#include "subject.h"

static volatile unsigned sink;
static void *volatile kept;

FRAME static void work_off_backlog(void)
{
    for (unsigned i = 0; i < 2000000; i++)
        sink += i;
}

FRAME static void fill_cache(void)
{
    kept = malloc(64 << 20); /* hoards */
}

FRAME static void open_many(void)
{
    for (int i = 0; i < 100; i++)
        sink += (unsigned)open("/dev/null", O_RDONLY); /* opens */
}

FRAME static void ask_backend(long ms)
{
    usleep((useconds_t)ms * 1000); /* waits */
}

static void serve(long ms)
{
    selfwatch_span span = selfwatch_span_begin("request");
    ask_backend(ms);
    selfwatch_span_end(span);
    selfwatch_counter_add("jobs", 1);
}

static void *keep_house(void *unused)
{
    sleep_ms(1000000);
    return unused;
}

static void *await_request(void *unused)
{
    selfwatch_span_record("request", 1000);
    pause();
    return unused;
}

static _Noreturn void help_until_input_ends(void)
{
    limit_lifetime();
    selfwatch_gauge_set("helping", 1);
    while (poll(&(struct pollfd){STDIN_FILENO, 0, 0}, 1, -1) < 0)
        continue;
    _exit(0);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    for (int i = 0; i < 6 && mode_is(argc, argv, "pool"); i++)
        start_thread("idle", i % 2 ? keep_house : await_request, NULL);
    for (char order = 'c';;) {
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0 && read(STDIN_FILENO, &order, 1) != 1)
            return 0;
        selfwatch_gauge_set("queue", order == 'b' ? 500 : 3);
        selfwatch_gauge_set("balance", order == 'b' ? -2.5 : 1.5);
        if (order == 'b')
            work_off_backlog();
        else
            serve(order == 's' ? 300 : 5);
        if (order == 'h') {
            fill_cache();
            open_many();
            order = 'c';
        }
        if (order == 'f') {
            if (fork() == 0)
                help_until_input_ends();
            order = 'c';
        }
    }
}
