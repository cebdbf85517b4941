/* Uses timers that notify by signal and by thread, and asynchronous I/O. glibc starts those threads itself,
 * without calling pthread_create. */
#include <aio.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>

#include "tests/harmless/harmless.h"

static sem_t notified;
static _Atomic int ticked;

static void on_tick(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)context;
    ticked = info->si_value.sival_int;
}

static void on_notice(union sigval value)
{
    churn(value.sival_int);
    sem_post(&notified);
}

int main(void)
{
    timer_t by_thread, by_signal;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO}, NULL);
    sem_init(&notified, 0, 0);
    struct sigevent call = {
        .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_notice, .sigev_value = {5}};
    struct sigevent send = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value = {42}};
    check(!timer_create(CLOCK_MONOTONIC, &call, &by_thread) &&
              !timer_create(CLOCK_PROCESS_CPUTIME_ID, &send, &by_signal),
          "timer_create failed");
    char byte;
    struct aiocb request = {
        .aio_fildes = open("/dev/zero", O_RDONLY), .aio_buf = &byte, .aio_nbytes = 1, .aio_sigevent = call};
    for (int i = 0; i < 10; i++) {
        struct itimerspec soon = {.it_value.tv_nsec = 1000000};
        timer_settime(by_thread, 0, &soon, NULL);
        check(aio_read(&request) == 0, "aio_read failed");
        check(sem_wait(&notified) == 0, "the first wait was interrupted");
        check(sem_wait(&notified) == 0, "the second wait was interrupted");
        ticked = 0;
        timer_settime(by_signal, 0, &soon, NULL);
        while (!ticked)
            churn(1);
        check(ticked == 42, "the signal is not the timer's");
    }
    puts("ok");
}
