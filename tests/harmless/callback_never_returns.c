/* A callback blocks for ever, or its thread is idle, as the process ends in each way.
 * The thread must neither keep the process alive nor cost it its exit handlers. */
#include "tests/harmless/callbacks.h"

#define BY_HANDLER 7

static selfwatch_callback *callback;

static void handler(void)
{
    _exit(BY_HANDLER);
}

static void by_exit(void)
{
    exit(0);
}

static void by_last_thread(void)
{
    pthread_exit(NULL);
}

static void by_exec(void)
{
    execl("/bin/sh", "sh", "-c", "exit 7", NULL);
}

static void after_removal(void)
{
    int stuck = selfwatch_is_watched() && callback == answer_and_hang;
    check(selfwatch_callback_remove(callback, NULL) == !stuck, "removal misreports a running callback");
    exit(0);
}

int main(void)
{
    void (*const ends[])(void) = {by_exit, by_last_thread, by_exec, after_removal};
    pid_t children[8];
    for (int i = 0; i < 8; i++)
        if ((children[i] = fork()) == 0) {
            atexit(handler);
            listen_with(callback = i % 2 ? answer_and_hang : answer);
            provoke();
            ends[i / 2]();
            _exit(1);
        }
    for (int i = 0; i < 8; i++)
        check(exit_code(children[i]) == BY_HANDLER, "a process did not end as it should");
    puts("ok");
}
