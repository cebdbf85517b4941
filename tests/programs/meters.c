/* meters MODE: uses the meters of selfwatch.h in ways whose totals are known. */
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <selfwatch.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 160 /* more than have a share of their own */
#define NAMES 50
#define ROUNDS 2000

static char **arguments;

static void await_line(const char *saying)
{
    puts(saying);
    fflush(stdout);
    for (int c; (c = getchar()) != EOF && c != '\n';)
        continue;
}

static void *end_span(void *span)
{
    selfwatch_span_end(*(selfwatch_span *)span);
    return NULL;
}

static void known(void)
{
    selfwatch_counter_add("jobs", (1ULL << 60) + 1);
    selfwatch_gauge_set("balance", 10);
    selfwatch_gauge_add("balance", -12.5);
    selfwatch_gauge_set("error.rate", 0.00025);
    for (uint64_t ms = 1; ms <= 1000; ms++)
        selfwatch_span_record("request", ms * 1000000);
    selfwatch_span handed = selfwatch_span_begin("hand-over");
    usleep(20000);
    pthread_t thread;
    pthread_create(&thread, NULL, end_span, &handed);
    pthread_join(thread, NULL);
    selfwatch_span_end((selfwatch_span){0, 0});
    await_line("counted");
}

/* The ring is there before the first meter, and by then out of reach. */
static void late(void)
{
    await_line("waiting");
    if (geteuid() == 0 && (setgroups(0, NULL) || setgid(65534) || setuid(65534)))
        abort();
    unshare(CLONE_NEWUSER);
    known();
}

static pthread_barrier_t gate;
static atomic_ulong handled;

static void on_timer(int signal)
{
    (void)signal;
    selfwatch_counter_add("shared", 1);
    selfwatch_span_record("span", 1);
    selfwatch_gauge_add("level", 1);
    handled++;
}

static void *race(void *unused)
{
    pthread_barrier_wait(&gate);
    for (int i = 0; i < ROUNDS; i++) {
        char name[16];
        snprintf(name, sizeof name, "name%d", i % NAMES);
        selfwatch_counter_add(name, 1);
        selfwatch_counter_add("shared", 1);
        selfwatch_span_record("span", 1);
        selfwatch_gauge_add("level", 0.5);
    }
    pthread_barrier_wait(&gate);
    return unused;
}

static void threads(void)
{
    pthread_t racers[THREADS];
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    pthread_barrier_init(&gate, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&racers[i], NULL, race, NULL);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(racers[i], NULL);
    printf("%d %d %d %lu\n", THREADS, NAMES, ROUNDS, handled);
}

static void refusals(void)
{
    char name[200] = "";
    selfwatch_counter_add("jobs", 1);
    selfwatch_gauge_set("level", 3);
    selfwatch_span_record("span", 5);
    selfwatch_gauge_set("jobs", 7);
    selfwatch_counter_add("jobs", (uint64_t)-1);
    selfwatch_span_record("span", (uint64_t)-5);
    selfwatch_gauge_set("level", NAN);
    selfwatch_gauge_add("level", INFINITY);
    selfwatch_gauge_set("threads", 1);
    selfwatch_counter_add(NULL, 1);
    selfwatch_span_end(selfwatch_span_begin("two words\n"));
    selfwatch_counter_add(memset(name, 'x', 64), 1);
    for (int i = 3; i < 300; i++) {
        snprintf(name, sizeof name, "user%d", i);
        selfwatch_counter_add(name, 1);
    }
    selfwatch_counter_add("jobs", 1);
}

static void family(void)
{
    selfwatch_counter_add("jobs", 100);
    selfwatch_gauge_set("level", 5);
    selfwatch_span_record("before", 1);
    selfwatch_span across = selfwatch_span_begin("across");
    if (fork() == 0) {
        selfwatch_counter_add("jobs", 7);
        selfwatch_gauge_add("level", 1);
        selfwatch_span_end(across);
        exit(0);
    }
    if (fork() == 0)
        exit(0);
    while (wait(NULL) > 0)
        continue;
    selfwatch_counter_add("jobs", 1);
    execl(arguments[0], arguments[0], "once", NULL);
}

static void once(void)
{
    selfwatch_gauge_set("jobs", 1);
}

static void many_children(void)
{
    for (int i = 0; i < 205; i++) {
        if (fork() == 0) {
            once();
            exit(0);
        }
        wait(NULL);
    }
}

static void use_new_meters(void)
{
    selfwatch_counter_add("jobs", 1);
    selfwatch_gauge_set("new", 1);
    selfwatch_span_end(selfwatch_span_begin("newer"));
    selfwatch_counter_add("not a name", 1);
}

/* Any system call but exit_group kills. */
static void sandboxed(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    if (arguments[2])
        selfwatch_counter_add("jobs", 3);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}))
        abort();
    use_new_meters();
    _exit(0);
}

static void steady(void)
{
    for (int i = 0;; i++) {
        char name[16];
        snprintf(name, sizeof name, "span%d", i % 200);
        selfwatch_span_record(name, 1ULL << i % 37);
        if (i % 200 == 0)
            usleep(1000);
    }
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        {"known", known},        {"late", late}, {"threads", threads}, {"refusals", refusals},
        {"family", family},      {"once", once}, {"steady", steady},   {"many_children", many_children},
        {"sandboxed", sandboxed}};
    arguments = words;
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(words[1], modes[i].name) == 0)
            return modes[i].run(), 0;
    return 2;
}
