/* Contention of a known cause, and things that only look like it. The mode is the first argument. */
#include <sched.h>
#include <sys/socket.h>

#include "tests/programs/subject.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, other_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t slot_lock;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both;
static int ends[2];
static volatile long calls;

static FRAME void enter_table(void)
{
    pthread_mutex_lock(&table_lock);
    calls++;
}

static FRAME void leave_table(void)
{
    calls++;
    pthread_mutex_unlock(&table_lock);
}

static FRAME void back_off(long ms)
{
    sleep_ms(ms);
}

static FRAME void rebuild(void)
{
    enter_table(); /* rebuild takes */
    back_off(10);
    leave_table();
    sleep_ms(2);
}

static FRAME void look_up(void)
{
    for (int i = 0; i < 100; i++) {
        enter_table();
        leave_table();
    }
    usleep(100);
}

static FRAME void hoard(void)
{
    enter_table();
    back_off(100000);
    leave_table();
}

static FRAME void yield_inside(void)
{
    pthread_mutex_lock(&table_lock);
    sched_yield();
    pthread_mutex_unlock(&table_lock);
}

static FRAME void scan_index(void)
{
    pthread_rwlock_rdlock(&index_lock);
    back_off(20);
    pthread_rwlock_unlock(&index_lock);
    sleep_ms(2);
}

static FRAME void peek_index(void)
{
    pthread_rwlock_rdlock(&index_lock);
    pthread_rwlock_unlock(&index_lock);
    usleep(300);
}

static FRAME void update_index(void)
{
    pthread_rwlock_wrlock(&index_lock);
    pthread_rwlock_unlock(&index_lock);
    sleep_ms(1);
}

static FRAME void fill_slot(void)
{
    pthread_spin_lock(&slot_lock);
    back_off(30);
    pthread_spin_unlock(&slot_lock);
    sleep_ms(2);
}

static FRAME void read_slot(void)
{
    pthread_spin_lock(&slot_lock);
    pthread_spin_unlock(&slot_lock);
    sleep_ms(1);
}

static FRAME void query(void)
{
    char byte = 0;
    pthread_mutex_lock(&table_lock);
    if (write(ends[0], &byte, 1) != 1 || read(ends[0], &byte, 1) != 1)
        abort();
    pthread_mutex_unlock(&table_lock);
    sleep_ms(1);
}

static void answer(void)
{
    char byte;
    if (read(ends[1], &byte, 1) != 1)
        abort();
    sleep_ms(10);
    if (write(ends[1], &byte, 1) != 1)
        abort();
}

static FRAME void append_log(void)
{
    static const char page[1 << 16];
    pthread_mutex_lock(&table_lock);
    if (write(ends[0], page, sizeof page) < 0)
        abort();
    pthread_mutex_unlock(&table_lock);
    sleep_ms(1);
}

static void drain_log(void)
{
    static char page[1 << 16];
    sleep_ms(10);
    if (read(ends[1], page, sizeof page) < 0)
        abort();
}

static void lead(void)
{
    char byte;
    pthread_mutex_lock(&table_lock);
    if (read(ends[0], &byte, 1) != 1)
        abort();
    pthread_mutex_unlock(&table_lock);
    sleep_ms(1);
}

static void greet_and_lead(void)
{
    if (write(ends[0], "h", 1) != 1)
        abort();
    lead();
}

static void send_job(void)
{
    sleep_ms(70);
    if (write(ends[1], "j", 1) != 1)
        abort();
}

static void await_work(void)
{
    pthread_mutex_lock(&table_lock);
    pthread_cond_wait(&work, &table_lock);
    pthread_mutex_unlock(&table_lock);
}

static void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(second);
}

static void forwards(void)
{
    take_both(&table_lock, &other_lock);
}

static void backwards(void)
{
    take_both(&other_lock, &table_lock);
}

static void park(void)
{
    pthread_mutex_lock(&table_lock);
}

static void open_gate(void)
{
    sleep_ms(60);
    pthread_mutex_unlock(&table_lock);
}

static const struct mode {
    const char *name;
    void (*steps[4])(void); /* a thread repeats each */
} modes[] = {
    {"sleeper", {rebuild, look_up, look_up, look_up}},
    {"hoarder", {hoard, look_up, look_up}},
    {"short", {yield_inside, yield_inside, yield_inside, yield_inside}},
    {"reader", {scan_index, peek_index, update_index}},
    {"spin", {fill_slot, read_slot}},
    {"query", {query, query, query, answer}},
    {"logger", {append_log, look_up, look_up, drain_log}},
    {"leader", {lead, lead, lead, send_job}},
    {"idle-leader", {greet_and_lead, greet_and_lead, greet_and_lead}},
    {"condition", {await_work, await_work, await_work}},
    {"deadlock", {forwards, backwards, look_up}},
    {"gate", {park, open_gate}},
};

static void *repeat(void *step)
{
    for (;;)
        (*(void (**)(void))step)();
    return NULL;
}

int main(int argc, char **argv)
{
    limit_lifetime();
    pthread_spin_init(&slot_lock, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&both, NULL, 2);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return 1;
    for (size_t m = 0; m < sizeof modes / sizeof *modes; m++)
        for (size_t i = 0; mode_is(argc, argv, modes[m].name) && i < 4 && modes[m].steps[i]; i++) {
            start_thread("worker", repeat, (void *)&modes[m].steps[i]);
            sleep_ms(20);
        }
    sleep_ms(argc > 2 ? strtol(argv[2], NULL, 10) : 100000);
    return 0;
}
