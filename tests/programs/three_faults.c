/* Spins, leaks and deadlocks at once. The value of SECRET lies all over the stacks, in every leaked block,
 * and around the locks. */
#include "tests/programs/subject.h"

enum { BLOCK = 64 * 1024, ON_STACK = 2048 };

static struct guarded {
    char before[64];
    pthread_mutex_t lock;
    char after[64];
} first_guarded = {.lock = PTHREAD_MUTEX_INITIALIZER}, other_guarded = {.lock = PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold;
static const char *secret;
static void *volatile newest;

static inline __attribute__((always_inline)) void fill(volatile char *place, size_t size)
{
    for (size_t i = 0, length = strlen(secret); i < size; i++)
        place[i] = secret[i % length];
}

static FRAME void *spin_forever(void *unused)
{
    for (char local[ON_STACK];;)
        fill(local, sizeof local);
    return unused;
}

static FRAME void *lock_crosswise(void *first)
{
    char local[ON_STACK];
    struct guarded *mine = first, *theirs = mine == &first_guarded ? &other_guarded : &first_guarded;
    fill(local, sizeof local);
    fill(mine->before, sizeof mine->before);
    fill(mine->after, sizeof mine->after);
    pthread_mutex_lock(&mine->lock);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&theirs->lock);
    return NULL;
}

static FRAME void leak_a_block(void)
{
    char local[ON_STACK];
    fill(local, sizeof local);
    newest = malloc(BLOCK);
    fill(newest, ON_STACK);
}

int main(void)
{
    limit_lifetime();
    secret = getenv("SECRET");
    if (!secret || !*secret)
        return 2;
    pthread_barrier_init(&both_hold, NULL, 2);
    start_thread("spinning thread", spin_forever, NULL);
    start_thread("first locker", lock_crosswise, &first_guarded);
    start_thread("other locker", lock_crosswise, &other_guarded);
    for (;; sleep_ms(5))
        leak_a_block();
}
