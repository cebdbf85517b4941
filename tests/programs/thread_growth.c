/* Threads that pile up or are never joined, and look-alikes. */
#include <threads.h>

#include "subject.h"

static FRAME void *wait_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static FRAME void *send_mail(void *unused)
{
    return unused;
}

static void *detach_itself(void *unused)
{
    pthread_detach(pthread_self());
    return unused;
}

static int c11_body(void *unused)
{
    return unused != NULL;
}

static FRAME void fill_pool(void)
{
    for (int i = 0; i < 60; i++)
        start_thread("pool", wait_for_ever, NULL);
}

static FRAME void open_session(int number)
{
    pthread_t thread;
    char name[32];
    snprintf(name, sizeof name, "session-%d", number);
    if (pthread_create(&thread, NULL, wait_for_ever, NULL) == 0) /* piles up */
        pthread_setname_np(thread, name);
}

static FRAME void notify_user(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, send_mail, NULL); /* never joined */
}

static pthread_t brief(const pthread_attr_t *attributes, void *(*body)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, attributes, body, NULL) != 0)
        abort();
    return thread;
}

static FRAME void let_go_in_every_way(void)
{
    struct timespec late = {time(NULL) + 100, 0};
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    brief(&detached, send_mail);
    brief(NULL, detach_itself);
    pthread_detach(brief(NULL, send_mail));
    pthread_join(brief(NULL, send_mail), NULL);
    pthread_timedjoin_np(brief(NULL, send_mail), NULL, &late);
    pthread_clockjoin_np(brief(NULL, send_mail), NULL, CLOCK_REALTIME, &late);
    for (pthread_t thread = brief(NULL, send_mail); pthread_tryjoin_np(thread, NULL) != 0;)
        sleep_ms(1);
    thrd_t c11[2];
    if (thrd_create(&c11[0], c11_body, NULL) != thrd_success ||
        thrd_create(&c11[1], c11_body, NULL) != thrd_success)
        abort();
    thrd_join(c11[0], NULL);
    thrd_detach(c11[1]);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    fill_pool();
    for (int round = 0; round < 150; round++) {
        if (mode_is(argc, argv, "running"))
            open_session(round);
        else if (mode_is(argc, argv, "unjoined"))
            notify_user();
        else
            let_go_in_every_way();
        sleep_ms(12);
    }
    for (int i = 0; mode_is(argc, argv, "tidy") && i < 3; i++)
        notify_user();
    puts("done");
    fflush(stdout);
    return getchar() != EOF;
}
