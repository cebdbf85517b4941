/* The last user of a reference-counted object unmaps it, mutex included, right after unlocking.
 * An agent that looks at a mutex after the real unlock, or later from its thread, faults. */
#include <sys/mman.h>

#include "tests/harmless/harmless.h"

enum { OBJECTS = 300 };
struct object {
    pthread_mutex_t mutex;
    int users;
};
static struct object *objects[OBJECTS];
static pthread_barrier_t together;
static _Atomic int released;

static void *user(void *arg)
{
    for (int i = 0; i < OBJECTS; i++) {
        struct object *o = objects[i];
        pthread_barrier_wait(&together);
        pthread_mutex_lock(&o->mutex);
        int last = --o->users == 0;
        if (!last)
            usleep(500);
        pthread_mutex_unlock(&o->mutex);
        if (last) {
            pthread_mutex_destroy(&o->mutex);
            released += munmap(o, sizeof *o) == 0;
        }
    }
    return arg;
}

int main(void)
{
    for (int i = 0; i < OBJECTS; i++) {
        objects[i] = mmap(NULL, sizeof **objects, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        check(objects[i] != MAP_FAILED, "mmap failed");
        *objects[i] = (struct object){PTHREAD_MUTEX_INITIALIZER, 2};
    }
    pthread_barrier_init(&together, NULL, 2);
    pthread_t t = start(user, NULL);
    user(NULL);
    pthread_join(t, NULL);
    check(released == OBJECTS, "an object was not released");
    puts("ok");
}
