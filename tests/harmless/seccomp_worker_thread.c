/* Confines one worker, while the main thread goes on to start threads and children. */
#include "tests/harmless/sandbox.h"

static void *work(void *confined)
{
    churn(20);
    if (confined)
        INSTALL_FILTER(0, PERMIT_BASICS, FORBID_REST);
    churn(60);
    return NULL;
}

static void work_freely(void)
{
    pthread_join(start(work, NULL), NULL);
}

int main(void)
{
    pthread_t confined = start(work, "confined");
    churn(60);
    pthread_join(confined, NULL);
    work_freely();
    in_child(work_freely, "the child failed");
    puts("ok");
}
