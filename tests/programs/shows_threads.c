/* One thread spins, one waits for a mutex, and the main one holds that mutex and reads its input to the end.
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned long turns;

static __attribute__((noinline)) void *churn(void *unused)
{
    for (;;)
        turns++;
    return unused;
}

static __attribute__((noinline)) void *queue_at_gate(void *unused)
{
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return unused;
}

static __attribute__((noinline)) void await_orders(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        turns = 0;
}

static void start(const char *name, void *(*body)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, NULL) == 0)
        pthread_setname_np(thread, name);
}

int main(void)
{
    pthread_mutex_lock(&gate);
    start("\033[2J\033]0;x\a", churn);
    start("门卫\xff", queue_at_gate);
    puts("ready");
    fflush(stdout);
    await_orders();
    return 3;
}
