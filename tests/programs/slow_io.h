/* Slow I/O and its look-alikes. A blocked call goes on once the test writes a line to standard input. */
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "tests/programs/subject.h"

static int ends[2];
static char block[100000];

static void *drain(void *pause_ms)
{
    static char sink[sizeof block];
    if (!pause_ms)
        getchar();
    for (;;) {
        sleep_ms((long)pause_ms);
        for (ssize_t left = sizeof block; left > 0;)
            left -= read(ends[0], sink, (size_t)left);
    }
    return NULL;
}

FRAME static void save_block(void)
{
    if (write(ends[1], block, sizeof block) < 0) /* writes */
        abort();
}

FRAME static void print_block(void)
{
    dprintf(ends[1], "%*s", (int)sizeof block, ""); /* prints */
}

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void *want_log(void *unused)
{
    getchar();
    pthread_mutex_lock(&log_lock);
    return unused;
}

FRAME static void save_from_depth(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        save_from_depth(depth - 1);
    else
        save_block();
    __asm__ volatile("");
}

static void *write_later(void *unused)
{
    getchar();
    save_block();
    return unused;
}

FRAME static void call_server(void)
{
    struct sockaddr_un address = {AF_UNIX, "busy.sock"};
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(server, (void *)&address, sizeof address) || listen(server, 0))
        abort();
    while (!connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address)) /* connects */
        continue;
}

static void *await_input(void *fd)
{
    char text[8];
    return (void *)read((int)(long)fd, text, sizeof text);
}

static void *await_line(void *unused)
{
    char line[8];
    return fgets(line, sizeof line, fdopen(dup(ends[0]), "r")) ? NULL : unused;
}

static void *await_writer(void *unused)
{
    return mkfifo("fifo", 0600) || open("fifo", O_RDONLY) ? NULL : unused;
}

static void wait_in_every_way(void)
{
    int pair[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    const long sources[] = {ends[0], pair[0], eventfd(0, 0), open("/dev/ptmx", O_RDWR | O_NOCTTY)};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++)
        start_thread("reader", await_input, (void *)sources[i]);
    start_thread("lines", await_line, NULL);
    start_thread("opener", await_writer, NULL);
    poll(NULL, 0, 1200);
}

FRAME static void append_to(const char *path, int writes)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (int i = 0; i < writes; i++)
        if (write(fd, block, 10) != 10)
            abort();
    close(fd);
}

static void use_many_files(void)
{
    for (int i = 0; i < 100; i++)
        append_to("brief.log", 3);
    for (int i = 0; i < 2000; i++) {
        char name[32];
        snprintf(name, sizeof name, "once-%d", i);
        append_to(name, 1);
    }
    append_to("/dev/null", 100000);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (argc < 3 || chdir(argv[2]) || pipe(ends))
        return 1;
    if (mode_is(argc, argv, "waits")) {
        wait_in_every_way();
    } else if (mode_is(argc, argv, "files")) {
        use_many_files();
    } else if (mode_is(argc, argv, "connect")) {
        call_server();
    } else if (mode_is(argc, argv, "output")) {
        ends[1] = STDOUT_FILENO;
        for (volatile int i = 0; i < 3; i++)
            save_block();
    } else if (mode_is(argc, argv, "crowd")) {
        start_thread("drain", drain, (void *)100L);
        for (int depth = 0; depth < 45; depth++)
            save_from_depth(depth);
        call_server();
    } else if (mode_is(argc, argv, "mixed")) {
        printf("%d\n", getpid());
        fflush(stdout);
        start_thread("writer", write_later, NULL);
        call_server();
    } else if (mode_is(argc, argv, "locked")) {
        pthread_mutex_lock(&log_lock);
        start_thread("other", want_log, NULL);
        save_block();
    } else if (mode_is(argc, argv, "repeats")) {
        start_thread("drain", drain, (void *)700L);
        for (volatile int i = 0; i < 3; i++)
            save_block();
    } else if (mode_is(argc, argv, "barely")) {
        sleep_ms(300);
        start_thread("drain", drain, (void *)1080L);
        save_block();
    } else {
        start_thread("drain", drain, NULL);
        /* A stop would cut short a write that had begun to fill the pipe. */
        if (mode_is(argc, argv, "full") && write(ends[1], block, (size_t)fcntl(ends[1], F_GETPIPE_SZ)) < 0)
            abort();
        printf("%d\n", getpid());
        fflush(stdout);
        if (mode_is(argc, argv, "stdio"))
            print_block();
        else
            save_block();
    }
    _exit(0);
}
