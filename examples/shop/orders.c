#include <pthread.h>

#include "shop.h"

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static long in_stock = 1000000, takings;

static void call_the_bank(void)
{
    sleep_ms(20);
}

void place_order(unsigned cents)
{
    pthread_mutex_lock(&stock_lock);
    in_stock--;
    call_the_bank();
    pthread_mutex_lock(&ledger_lock);
    takings += cents;
    pthread_mutex_unlock(&ledger_lock);
    pthread_mutex_unlock(&stock_lock);
}

/* The bug: this takes the two locks in the opposite order. */
void refund_order(unsigned cents)
{
    pthread_mutex_lock(&ledger_lock);
    takings -= cents;
    call_the_bank();
    pthread_mutex_lock(&stock_lock);
    in_stock++;
    pthread_mutex_unlock(&stock_lock);
    pthread_mutex_unlock(&ledger_lock);
}
