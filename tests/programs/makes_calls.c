/* Makes I/O calls and lock waits whose numbers and fates are known. The first argument says which. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "subject.h"

#define CHECK(condition) ((condition) ? (void)0 : abort())

static int sink, silent[2];
static long count;
static char bytes[64];
static sigjmp_buf escape;
static volatile sig_atomic_t handled;
static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER, second_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both;

/* By stdio, which makes no call that is recorded. */
static void say(const char *word, long number)
{
    printf("%s %ld\n", word, number);
    fflush(stdout);
}

FRAME static void *write_burst(void *unused)
{
    for (long i = 0; i < count; i++)
        CHECK(write(sink, bytes, (size_t)(1 + i % 50)) > 0);
    return unused;
}

static void burst(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        threads[i] = start_thread("writer", write_burst, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

FRAME static void forms(void)
{
    char absent[400] = "/absent/";
    memset(absent + strlen(absent), 'x', 200);
    CHECK(open(absent, O_RDONLY) < 0 && errno == ENOENT);
    const char *volatile unmapped = (const char *)8;
    CHECK(open(unmapped, O_RDONLY) < 0 && errno == EFAULT);
    int zero = openat(AT_FDCWD, "/dev/zero", O_RDONLY);
    struct iovec parts[] = {{bytes, 10}, {bytes + 10, 20}};
    CHECK(pread(zero, bytes, 7, 0) == 7 && readv(zero, parts, 2) == 30);
    CHECK(write(zero, bytes, 5) < 0 && errno == EBADF);
    close(zero);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(server, (void *)&address, size) && !listen(server, 1) &&
          !getsockname(server, (void *)&address, &size) && !connect(client, (void *)&address, size));
    CHECK(accept(server, NULL, NULL) >= 0 && send(client, bytes, 3, 0) == 3);
    say("port", ntohs(address.sin_port));
}

FRAME static void *read_silence(void *unused)
{
    CHECK(read(silent[0], bytes, 33) == 1);
    return unused;
}

static void write_and_wake(int signal)
{
    CHECK(write(silent[1], bytes, 1) == 1 && signal);
}

static void jump_away(int signal)
{
    siglongjmp(escape, signal);
}

static void signal_every(long microseconds, long again, void (*handler)(int))
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, again}, {0, microseconds}}, NULL);
}

static void signal_when_blocked(void (*handler)(int))
{
    signal_every(150000, 0, handler);
}

static void interrupt(void)
{
    signal_when_blocked(write_and_wake);
    read_silence(NULL);
    if (!sigsetjmp(escape, 1)) {
        signal_when_blocked(jump_away);
        read_silence(NULL);
    }
    pthread_t thread = start_thread("cancelled", read_silence, NULL);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    CHECK(write(sink, bytes, 9) == 9);
}

static void write_in_handler(int signal)
{
    handled += write(sink, bytes, 60) == 60 && signal;
}

static void storm(void)
{
    signal_every(50, 50, write_in_handler);
    write_burst(NULL);
    signal_every(0, 0, SIG_IGN);
    say("handled", handled);
}

FRAME static void *wait_for_locks(void *unused)
{
    struct timespec past = {0, 0};
    CHECK(pthread_mutex_timedlock(&first_lock, &past) == ETIMEDOUT);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&first_lock);
    pthread_rwlock_rdlock(&shared_lock);
    return unused;
}

/* Each line of input releases a lock. */
static void locks(void)
{
    pthread_mutex_lock(&first_lock);
    pthread_rwlock_wrlock(&shared_lock);
    pthread_t thread = start_thread("waiter", wait_for_locks, NULL);
    pthread_barrier_wait(&both);
    CHECK(getchar() == '\n');
    pthread_mutex_unlock(&first_lock);
    CHECK(getchar() == '\n');
    pthread_rwlock_unlock(&shared_lock);
    pthread_join(thread, NULL);
}

FRAME static void *take_both(void *reversed)
{
    pthread_mutex_lock(reversed ? &second_lock : &first_lock);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(reversed ? &first_lock : &second_lock);
    return NULL;
}

/* After a flood that has used up the allowance. */
static void hang(void)
{
    write_burst(NULL);
    start_thread("reader", read_silence, NULL);
    start_thread("locker", take_both, &both);
    take_both(NULL);
}

static void family(void)
{
    write_burst(NULL);
    if (fork() == 0) {
        count = 7;
        write_burst(NULL);
        _exit(0);
    }
    wait(NULL);
}

/* One thread never returns; the other does for each line of input. */
static void serve(void)
{
    start_thread("reader", read_silence, NULL);
    for (say("ready", 1); read(0, bytes, 1) == 1;)
        write_burst(NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"burst", burst}, {"forms", forms}, {"interrupt", interrupt}, {"storm", storm},
                 {"locks", locks}, {"hang", hang},   {"family", family},       {"serve", serve}};
    limit_lifetime();
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    sink = fileno(fopen("/dev/null", "w"));
    CHECK(pipe(silent) == 0);
    pthread_barrier_init(&both, NULL, 2);
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (mode_is(argc, argv, modes[i].name))
            modes[i].run();
    return 0;
}
