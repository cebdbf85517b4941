/* Does one known thing for each event that can be captured, until its input ends. "idle" does nothing. */
#include "tests/programs/subject.h"

#define KEPT_BYTES (64 << 20)

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;
static int pipe_ends[2];

static FRAME void *spin(void *unused)
{
    for (volatile unsigned long turns = 0;; turns++)
        (void)turns;
    return unused;
}

static FRAME void *churn(void *unused)
{
    for (;; sleep_ms(10)) {
        void *volatile brief = malloc(8 << 20);
        free(brief);
        if (write(pipe_ends[1], "x", 1) != 1)
            return unused;
    }
}

static FRAME void *listen_to_pipe(void *unused)
{
    for (char byte; read(pipe_ends[0], &byte, 1) == 1;)
        continue;
    return unused;
}

static FRAME void *want_ledger(void *unused)
{
    pthread_mutex_lock(&ledger_lock);
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

static FRAME void keep(void)
{
    block = malloc(KEPT_BYTES);
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (!mode_is(argc, argv, "idle")) {
        if (pipe(pipe_ends) != 0)
            return 1;
        keep();
        pthread_mutex_lock(&ledger_lock);
        start_thread("spinner", spin, NULL);
        start_thread("churner", churn, NULL);
        start_thread("listener", listen_to_pipe, NULL);
        start_thread("waiter", want_ledger, NULL);
    }
    printf("pid %d\n", getpid());
    fflush(stdout);
    return getchar() != EOF;
}
