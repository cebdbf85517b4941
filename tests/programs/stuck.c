/* Ways for threads to get stuck, and ways to only look it. A look-alike ends by itself.
 * usage: stuck MODE */
#include <linux/futex.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>

#include "tests/programs/subject.h"

#define LONG_MS 1500

static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER, second_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t third_lock = PTHREAD_MUTEX_INITIALIZER;
static mtx_t c11_outer, c11_inner;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin_lock;
static pthread_once_t setup_once = PTHREAD_ONCE_INIT;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static sem_t gate, ready;
static int futex_word;

#define BODY(name) static FRAME void *name(void *unused)

/* Returns once the thread has what it takes first. */
static pthread_t begin(const char *name, void *(*body)(void *))
{
    pthread_t thread = start_thread(name, body, NULL);
    sem_wait(&ready);
    return thread;
}

static void proceed(void)
{
    sem_post(&ready);
    sleep_ms(20);
}

static FRAME void take_first(void)
{
    pthread_mutex_lock(&first_lock); /* takes first */
}

BODY(want_first)
{
    proceed();
    take_first();
    pthread_mutex_unlock(&first_lock);
    return unused;
}
BODY(read_then_first)
{
    pthread_rwlock_rdlock(&table_lock);
    return want_first(unused);
}
BODY(write_then_first)
{
    pthread_rwlock_wrlock(&table_lock);
    return want_first(unused);
}
BODY(spin_then_first)
{
    pthread_spin_lock(&spin_lock);
    return want_first(unused);
}
BODY(second_then_first)
{
    pthread_mutex_lock(&second_lock);
    want_first(unused);
    pthread_mutex_unlock(&second_lock);
    return unused;
}
BODY(third_then_second)
{
    pthread_mutex_lock(&third_lock);
    proceed();
    pthread_mutex_lock(&second_lock);
    return unused;
}
BODY(inner_then_outer)
{
    mtx_lock(&c11_inner);
    proceed();
    mtx_lock(&c11_outer);
    return unused;
}
BODY(read_and_rest)
{
    pthread_rwlock_rdlock(&table_lock);
    proceed();
    pause();
    return unused;
}
BODY(want_write)
{
    proceed();
    pthread_rwlock_wrlock(&table_lock);
    return unused;
}
BODY(read_then_write)
{
    pthread_rwlock_rdlock(&table_lock);
    return want_write(unused);
}
BODY(take_and_end)
{
    take_first();
    proceed();
    return unused;
}
BODY(read_and_end)
{
    pthread_rwlock_rdlock(&table_lock);
    proceed();
    return unused;
}
BODY(take_and_rest)
{
    take_first();
    proceed();
    pause();
    return unused;
}
BODY(pass_gate)
{
    proceed();
    sem_wait(&gate);
    return unused;
}
BODY(idle)
{
    pthread_mutex_lock(&second_lock);
    sem_post(&ready);
    pthread_cond_wait(&work, &second_lock);
    return unused;
}
BODY(idle_holding_first)
{
    take_first();
    return idle(unused);
}
BODY(release_first_late)
{
    proceed();
    sleep_ms(LONG_MS);
    pthread_mutex_unlock(&first_lock);
    return unused;
}
BODY(release_first)
{
    pthread_mutex_unlock(&first_lock);
    proceed();
    return unused;
}

static FRAME void set_up(void)
{
    want_first(NULL);
}
BODY(run_once)
{
    pthread_once(&setup_once, set_up);
    return unused;
}
static FRAME void set_up_again(void)
{
    pthread_once(&setup_once, set_up_again);
}

static void three(void)
{
    take_first();
    begin("second", second_then_first);
    begin("third", third_then_second);
    pthread_mutex_lock(&third_lock);
}
static void c11(void)
{
    mtx_init(&c11_outer, mtx_plain);
    mtx_init(&c11_inner, mtx_plain | mtx_recursive);
    mtx_lock(&c11_outer);
    begin("other", inner_then_outer);
    mtx_lock(&c11_inner);
}
static void writer(void)
{
    take_first();
    begin("reader", read_then_first);
    begin("onlooker", read_and_rest);
    pthread_rwlock_wrlock(&table_lock);
}
static void reader(void)
{
    take_first();
    begin("writer", write_then_first);
    pthread_rwlock_rdlock(&table_lock);
}
static void upgrade(void)
{
    read_then_write(NULL);
}
static void two_upgrades(void)
{
    pthread_rwlock_rdlock(&table_lock);
    begin("other", read_then_write);
    pthread_rwlock_wrlock(&table_lock);
}

static void behind_writer(void)
{
    table_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    pthread_rwlock_rdlock(&table_lock);
    begin("writer", want_write);
    while (pthread_rwlock_tryrdlock(&table_lock) == 0) {
        pthread_rwlock_unlock(&table_lock);
        sleep_ms(5);
    }
    pthread_rwlock_rdlock(&table_lock);
}

static void spin(void)
{
    take_first();
    begin("spinner", spin_then_first);
    pthread_spin_lock(&spin_lock);
}
static void join(void)
{
    take_first();
    pthread_join(begin("worker", want_first), NULL);
}
static void once(void)
{
    take_first();
    begin("starter", run_once);
    run_once(NULL);
}
static void twice(void)
{
    take_first();
    take_first();
}
static void condition(void)
{
    begin("idler", idle);
    begin("sleeper", idle_holding_first);
    second_then_first(NULL);
}
static void ended(void)
{
    pthread_join(begin("quitter", take_and_end), NULL);
    pthread_mutex_lock(&first_lock);
}
static void ended_reader(void)
{
    pthread_join(begin("quitter", read_and_end), NULL);
    want_write(NULL);
}

static void forked(void)
{
    begin("keeper", take_and_rest);
    sleep_ms(400);
    if (fork() == 0) {
        alarm(20);
        pthread_mutex_lock(&first_lock);
    }
    wait(NULL);
}

static void crowd(void)
{
    take_first();
    for (int i = 0; i < 5000; i++)
        start_thread("queued", want_first, NULL);
    puts("stuck");
    fflush(stdout);
    take_first();
}

static void drop_root(void)
{
    if (getuid() == 0 && setuid(65534) != 0)
        abort();
}

static void other_user(void)
{
    drop_root();
    join();
}
static void resolves(void)
{
    take_first();
    begin("helper", release_first_late);
    take_first();
}
static void handed_over(void)
{
    take_first();
    pthread_join(begin("helper", release_first), NULL);
    resolves();
}

static void timed(void)
{
    struct timespec until = {time(NULL) + 2, 0};
    take_first();
    pthread_t other = begin("other", second_then_first);
    pthread_mutex_timedlock(&second_lock, &until);
    pthread_mutex_unlock(&first_lock);
    pthread_join(other, NULL);
}

static void robust(void)
{
    pthread_mutexattr_t how;
    pthread_mutexattr_init(&how);
    pthread_mutexattr_setrobust(&how, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&first_lock, &how);
    ended();
    sleep_ms(500);
}

/* The child waits for a mutex and then a semaphore, and its parent gives it both. */
static void shared(void)
{
    struct {
        pthread_mutex_t lock;
        sem_t gate;
    } *both = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t how;
    pthread_mutexattr_init(&how);
    pthread_mutexattr_setpshared(&how, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&both->lock, &how);
    sem_init(&both->gate, 1, 0);
    pthread_mutex_lock(&both->lock);
    if (fork() == 0) {
        pthread_mutex_lock(&both->lock);
        sem_wait(&both->gate);
        return;
    }
    sleep_ms(LONG_MS);
    pthread_mutex_unlock(&both->lock);
    sleep_ms(LONG_MS);
    sem_post(&both->gate);
    wait(NULL);
}

static void semaphore(void)
{
    begin("idler", idle);
    pthread_join(begin("worker", pass_gate), NULL);
}
static void semaphore_other_user(void)
{
    drop_root();
    semaphore();
}
static FRAME void raw_futex(void)
{
    syscall(SYS_futex, &futex_word, FUTEX_WAIT_PRIVATE, 0, NULL);
}
static void open_gate(int number)
{
    (void)number;
    sem_post(&gate);
}
static void wait_for(int number)
{
    signal(number, open_gate);
    sem_wait(&gate);
}
static void handler(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    wait_for(SIGINT);
    sleep_ms(500);
}
static void timer(void)
{
    alarm(2);
    wait_for(SIGALRM);
}
static void sleeper(void)
{
    begin("worker", pass_gate);
    sleep_ms(LONG_MS);
}

static void child(void)
{
    if (fork() == 0)
        sleep_ms(LONG_MS);
    else
        wait_for(SIGCHLD);
}

/* In the next three, all threads wait with no timeout, but one of them for the world outside. */
static void await_outside(void)
{
    begin("worker", pass_gate);
    puts("waiting");
    fflush(stdout);
}
static void paused(void)
{
    await_outside();
    pause();
}
static void signal_wait(void)
{
    sigset_t awaited;
    int number;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    await_outside();
    sigwait(&awaited, &number);
}
static void input(void)
{
    int ends[2];
    char byte;
    if (pipe(ends) != 0)
        abort();
    await_outside();
    (void)!read(ends[0], &byte, 1);
}

// clang-format off
#define MODE(name) {#name, name}
static const struct { const char *name; void (*run)(void); } modes[] = {
    MODE(writer), MODE(reader), MODE(upgrade), MODE(two_upgrades), MODE(behind_writer), MODE(spin), MODE(join),
    MODE(once), MODE(set_up_again), MODE(twice), MODE(condition), MODE(ended), MODE(ended_reader), MODE(forked),
    MODE(crowd), MODE(other_user), MODE(resolves), MODE(handed_over), MODE(timed), MODE(robust), MODE(shared),
    MODE(semaphore), MODE(semaphore_other_user), MODE(raw_futex), MODE(handler), MODE(timer), MODE(sleeper),
    MODE(child), MODE(three), MODE(c11), MODE(paused), MODE(signal_wait), MODE(input),
};
// clang-format on

int main(int argc, char **argv)
{
    limit_lifetime();
    sem_init(&gate, 0, 0);
    sem_init(&ready, 0, 0);
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (mode_is(argc, argv, modes[i].name)) {
            modes[i].run();
            return 0;
        }
    return 2;
}
