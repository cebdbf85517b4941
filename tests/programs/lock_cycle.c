/* Two threads take two mutexes in opposite orders, and a third queues behind them.
 * usage: lock_cycle [long-wait]    long-wait: one mutex is merely held for 2 s, and the program ends */
#include "tests/programs/subject.h"

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;

static FRAME void post_entry(void)
{
    pthread_mutex_lock(&ledger_lock); /* billing waits */
    pthread_mutex_unlock(&ledger_lock);
}

static FRAME void read_balance(void)
{
    pthread_mutex_lock(&accounts_lock); /* audit waits */
    pthread_mutex_unlock(&accounts_lock);
}

static FRAME void *charge(void *unused)
{
    pthread_mutex_lock(&accounts_lock); /* billing takes */
    pthread_barrier_wait(&both_hold);
    post_entry();
    pthread_mutex_unlock(&accounts_lock);
    return unused;
}

static FRAME void *reconcile(void *unused)
{
    pthread_mutex_lock(&ledger_lock); /* audit takes */
    pthread_barrier_wait(&both_hold);
    read_balance();
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

static FRAME void *print_statement(void *unused)
{
    pthread_barrier_wait(&both_hold);
    read_balance();
    return unused;
}

int main(int argc, char **argv)
{
    limit_lifetime();
    pthread_barrier_init(&both_hold, NULL, 3);
    pthread_t billing = start_thread("billing", charge, NULL);
    pthread_t bystander = start_thread("bystander", print_statement, NULL);
    if (mode_is(argc, argv, "long-wait")) {
        pthread_mutex_lock(&ledger_lock);
        pthread_barrier_wait(&both_hold);
        sleep_ms(2000);
        pthread_mutex_unlock(&ledger_lock);
    } else {
        start_thread("audit", reconcile, NULL);
    }
    pthread_join(billing, NULL);
    pthread_join(bystander, NULL);
    return 0;
}
