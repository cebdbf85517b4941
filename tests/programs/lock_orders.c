/* Takes locks in the orders that its argument names. Its threads take turns, unless it is to hang. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "subject.h"

typedef pthread_mutex_t mutex;
static mutex accounts_lock, ledger_lock, third_lock, fourth_lock;
static pthread_rwlock_t gate, table_lock, index_lock;
static const char *mode;

static int is(const char *name)
{
    return strcmp(mode, name) == 0;
}

static FRAME void *charge(void *argument)
{
    mutex **pair = argument;
    pthread_mutex_lock(pair[0]); /* charge first */
    pthread_mutex_lock(pair[1]); /* charge second */
    pthread_mutex_unlock(pair[1]);
    pthread_mutex_unlock(pair[0]);
    return NULL;
}

static FRAME void *reconcile(void *argument)
{
    mutex **pair = argument;
    pthread_mutex_lock(pair[0]); /* reconcile first */
    if (is("trylock"))
        (void)!pthread_mutex_trylock(pair[1]);
    else
        pthread_mutex_lock(pair[1]); /* reconcile second */
    pthread_mutex_unlock(pair[0]);
    pthread_mutex_unlock(pair[1]);
    return NULL;
}

static FRAME void *guarded(void *pair)
{
    (is("gate") ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&gate);
    charge(pair);
    pthread_rwlock_unlock(&gate);
    return NULL;
}

static FRAME void *share(void *argument)
{
    pthread_rwlock_t **pair = argument;
    pthread_rwlock_rdlock(pair[0]);
    (is("readers") ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(pair[1]);
    pthread_rwlock_unlock(pair[1]);
    pthread_rwlock_unlock(pair[0]);
    return NULL;
}

static void run(void *(*body)(void *), void *first, void *second)
{
    pthread_join(start_thread("worker", body, (void *[]){first, second}), NULL);
}

static void both_ways(void *(*one)(void *), void *(*other)(void *), void *a, void *b)
{
    run(one, a, b);
    run(other, b, a);
}

/* Each round's two locks lie where the last round's did. */
static FRAME void reuse(int round)
{
    mutex local[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    static mutex fixed[2];
    char *volatile block = malloc(1000); /* or it becomes calloc, which would not reuse the block */
    memset(block, 0, 1000);
    mutex *pages = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mutex *locks = is("stack")      ? local
                   : is("freed")    ? (mutex *)(block + 800)
                   : is("unmapped") ? pages
                                    : fixed;
    run(charge, &locks[round % 2], &locks[1 - round % 2]);
    for (int i = 0; i < 2; i++) {
        pthread_mutex_destroy(&fixed[i]);
        pthread_mutex_init(&fixed[i], NULL);
    }
    munmap(pages, 4096);
    free(block);
}

static void *take_and_hang(void *unused)
{
    pthread_mutex_lock(&ledger_lock);
    pthread_mutex_lock(&accounts_lock);
    return unused;
}

static void hang(void)
{
    pthread_mutex_lock(&accounts_lock);
    start_thread("other", take_and_hang, NULL);
    while (pthread_mutex_trylock(&ledger_lock) == 0)
        pthread_mutex_unlock(&ledger_lock);
    pthread_mutex_lock(&ledger_lock);
}

static void churn(void)
{
    for (int i = 0; i < 1000000; i++) {
        mutex *lock = calloc(1, sizeof(mutex));
        charge((mutex *[]){&third_lock, lock});
        free(lock);
    }
}

static void *lock_alone(void *pair)
{
    pthread_mutex_lock(*(mutex **)pair);
    pthread_mutex_unlock(*(mutex **)pair);
    return NULL;
}

/* Each document is locked, and then listed under the ledger's lock. A sweeper takes them the other way. */
static void publish(void)
{
    for (int i = 0; i < 3; i++) {
        mutex *document = calloc(1, sizeof(mutex));
        if (is("published-before"))
            run(lock_alone, document, NULL);
        charge((mutex *[]){document, &ledger_lock});
        run(reconcile, &ledger_lock, document);
        if (is("published-again") && i == 0) {
            sleep_ms(1200);
            charge((mutex *[]){document, &ledger_lock});
        }
    }
}

static void take_before_fork(void)
{
    if (is("fork-rwlock"))
        pthread_rwlock_wrlock(&gate);
    else
        pthread_mutex_lock(&accounts_lock);
}

static void set_up_in_child(void)
{
    if (is("fork-init"))
        pthread_mutex_init(&accounts_lock, NULL);
    else
        accounts_lock = (mutex)PTHREAD_MUTEX_INITIALIZER;
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

static FRAME void *ledger_then_others(void *unused)
{
    charge((mutex *[]){&ledger_lock, &accounts_lock});
    pthread_mutex_lock(&ledger_lock);
    pthread_rwlock_wrlock(&gate);
    pthread_rwlock_unlock(&gate);
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

/* The child never unlocks what was held across the fork, and yet does not hold it. */
static int fork_and_set_up(void)
{
    pthread_atfork(take_before_fork, NULL, set_up_in_child);
    if (fork())
        return wait(NULL) < 0;
    pthread_mutex_lock(&ledger_lock);
    pthread_mutex_unlock(&ledger_lock);
    run(ledger_then_others, NULL, NULL);
    return 0;
}

int main(int argc, char **argv)
{
    limit_lifetime();
    mode = argc > 1 ? argv[1] : "";
    if (is("child") && fork())
        return wait(NULL) < 0;
    if (is("fork-init") || is("fork-assign") || is("fork-rwlock"))
        return fork_and_set_up();
    if (is("churn"))
        churn();
    if (is("gate") || is("read-gate")) {
        both_ways(guarded, guarded, &accounts_lock, &ledger_lock);
    } else if (is("readers") || is("writers")) {
        both_ways(share, share, &table_lock, &index_lock);
    } else if (is("one-thread")) {
        charge((mutex *[]){&accounts_lock, &ledger_lock});
        reconcile((mutex *[]){&ledger_lock, &accounts_lock});
    } else if (is("published") || is("published-before") || is("published-again")) {
        publish();
    } else if (is("three")) {
        run(charge, &accounts_lock, &ledger_lock);
        run(charge, &ledger_lock, &third_lock);
        run(charge, &third_lock, &accounts_lock);
    } else if (is("stack") || is("freed") || is("unmapped") || is("destroyed")) {
        for (int round = 0; round < 6; round++)
            reuse(round);
    } else if (is("locals")) {
        mutex locks[2];
        for (int i = 0; i < 2; i++)
            pthread_mutex_init(&locks[i], NULL);
        both_ways(charge, reconcile, &locks[0], &locks[1]);
    } else if (is("heap")) {
        mutex *locks = calloc(2, sizeof(mutex));
        both_ways(charge, reconcile, &locks[0], &locks[1]);
        free(locks);
    } else {
        for (int round = 0; round < 3; round++)
            both_ways(charge, reconcile, &accounts_lock, &ledger_lock);
    }
    if (is("two"))
        both_ways(guarded, reconcile, &third_lock, &fourth_lock);
    if (is("hangs"))
        hang();
    if (is("stays"))
        pause();
    return 0;
}
