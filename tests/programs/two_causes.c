// flags: -O1 -fno-inline -fno-optimize-sibling-calls
/* two_causes KIND: each letter on stdin starts or stops a fault. 'a' and 'b' start one of two unrelated ones,
 * 'A' and 'B' stop it, and 'm' starts one whose lock keeps changing. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *kind;
static atomic_bool active[2], moves;
static pthread_mutex_t locks[1024];
static void *volatile sink;

static bool is(const char *name)
{
    return strcmp(kind, name) == 0;
}

static void hold(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    usleep(5000);
    pthread_mutex_unlock(lock);
    usleep(100);
}

#define FAULT(name, index)                                             \
    static void name(void)                                             \
    {                                                                  \
        if (is("cpu")) {                                               \
            for (volatile int i = 0; i < 1000000; i++)                 \
                continue;                                              \
        } else if (is("contention")) {                                 \
            hold(&locks[moves ? 2 + time(NULL) / 2 % 1000 : (index)]); \
        } else if (is("stall")) {                                      \
            usleep(900000);                                            \
        } else {                                                       \
            if (is("fd"))                                              \
                open("/dev/null", O_RDONLY);                           \
            else if (is("leak"))                                       \
                sink = memset(malloc(1 << 16), 1, 1 << 16);            \
            else                                                       \
                free(sink = malloc(1 << 20));                          \
            usleep(is("fd") ? 20000 : 5000);                           \
        }                                                              \
    }
FAULT(first_fault, 0)
FAULT(second_fault, 1)

static void *work(void *which)
{
    for (;;)
        if (!active[(uintptr_t)which])
            usleep(10000);
        else if (which)
            second_fault();
        else
            first_fault();
    return NULL;
}

int main(int count, char **arguments)
{
    kind = count > 1 ? arguments[1] : "cpu";
    pthread_t thread;
    for (uintptr_t i = 0; i < (is("stall") ? 0U : is("contention") ? 6U : 2U); i++)
        pthread_create(&thread, NULL, work, (void *)(i % 2));
    int idle[2];
    if (pipe(idle) != 0)
        return 1;
    struct pollfd watched[] = {{.fd = 0, .events = POLLIN}, {.fd = idle[0], .events = POLLIN}};
    for (char letter;;) {
        if (poll(watched, 2, 5) < 1)
            continue;
        if (read(0, &letter, 1) < 1)
            return 0;
        moves |= letter == 'm';
        active[letter == 'b' || letter == 'B'] = letter >= 'a';
        if (is("stall"))
            (letter == 'a' ? first_fault : second_fault)();
    }
}
