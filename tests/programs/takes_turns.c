/* Two named threads use the CPU, one after the other, and then the program waits for its input to end. */
#include "tests/programs/subject.h"

#define TURN_NS 150000000L

static FRAME void burn(void)
{
    struct timespec used;
    do {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (used.tv_sec == 0 && used.tv_nsec < TURN_NS);
    sleep_ms(100);
}

static FRAME void *early_work(void *unused)
{
    burn();
    return unused;
}

static FRAME void *late_work(void *unused)
{
    burn();
    return unused;
}

int main(void)
{
    limit_lifetime();
    pthread_join(start_thread("early one", early_work, NULL), NULL);
    pthread_join(start_thread("late", late_work, NULL), NULL);
    while (getchar() != EOF)
        continue;
    return 0;
}
