/* Event loops that get stuck, and programs that only look as if they had. Usage: event_loop WAY WHAT. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "subject.h"

#define TURNS 20
#define AWAY_MS 1500

static const char *way, *what;
static int quiet[2], other[2], epoll;
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;

static int is(const char *word, const char *wanted)
{
    return strcmp(word, wanted) == 0;
}

FRAME static void wait_for_events(int ms)
{
    struct pollfd fds[] = {{quiet[0], POLLIN, 0}, {other[0], POLLIN, 0}};
    struct epoll_event event;
    fd_set set;
    FD_ZERO(&set);
    FD_SET(quiet[0], &set);
    if (is(way, "select"))
        FD_SET(other[0], &set);
    if (is(way, "epoll") || is(way, "never-waits"))
        epoll_wait(epoll, &event, 1, is(way, "epoll") ? ms : 0);
    else if (is(way, "syscall"))
        syscall(SYS_epoll_pwait, epoll, &event, 1, ms, NULL, 8);
    else if (strstr(way, "select"))
        select(other[0] + 1, is(way, "select-none") ? NULL : &set, NULL, NULL,
               &(struct timeval){ms / 1000, ms % 1000 * 1000L});
    else
        poll(fds, is(way, "poll-one") ? 1 : 2, ms);
}

FRAME static void ask_backend(void)
{
    usleep(AWAY_MS * 1000); /* blocks */
}

FRAME static void render_page(void)
{
    for (time_t until = time(NULL) + 3; time(NULL) < until;)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

FRAME static void *hold_table(void *unused)
{
    pthread_mutex_lock(&table);
    sleep_ms(2L * AWAY_MS);
    pthread_mutex_unlock(&table);
    return unused;
}

FRAME static void update_table(void)
{
    pthread_mutex_lock(&table);
    if (is(what, "deadlock"))
        pthread_mutex_lock(&table);
    pthread_mutex_unlock(&table);
}

FRAME static void write_log(void)
{
    static char line[1 << 20];
    int ends[2];
    if (pipe(ends) != 0 || write(ends[1], line, sizeof line) < 0)
        abort();
}

FRAME static void take_job(void)
{
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&table);
    pthread_cond_timedwait(&work, &table, &(struct timespec){time(NULL) + 2, 0});
    pthread_mutex_unlock(&table);
}

FRAME static void *compute_aside(void *unused)
{
    render_page();
    return unused;
}

FRAME static void handle_request(void)
{
    if (is(what, "contention") || is(what, "beside-spike")) {
        pthread_detach(start_thread("aside", is(what, "contention") ? hold_table : compute_aside, NULL));
        sleep_ms(100);
    }
    if (is(what, "sleep") || is(what, "after-idling") || is(what, "beside-spike"))
        ask_backend();
    else if (is(what, "compute"))
        render_page();
    else if (is(what, "deadlock") || is(what, "contention"))
        update_table();
    else if (is(what, "write"))
        write_log();
    else if (is(what, "condition"))
        take_job();
    else if (is(what, "idle"))
        wait_for_events(AWAY_MS);
    else if (is(what, "fork") && fork() == 0)
        exit(usleep(AWAY_MS * 1000));
}

FRAME static void serve(int turns)
{
    for (int turn = 0; turn < turns; turn++) {
        wait_for_events(turn == turns / 2 && is(what, "after-idling") ? 1000 : 5);
        if (turn == turns / 2)
            handle_request();
        if (is(what, "brief-work"))
            sleep_ms(50);
    }
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (argc < 3 || pipe(quiet) != 0 || pipe(other) != 0)
        return 2;
    way = argv[1];
    what = argv[2];
    epoll = epoll_create1(0);
    puts("serving");
    fflush(stdout);
    serve(argc > 3 ? (int)strtol(argv[3], NULL, 10) : TURNS);
    if (is(what, "then-sleep"))
        ask_backend();
    if (is(what, "then-compute"))
        render_page();
    wait(NULL);
    return 0;
}
