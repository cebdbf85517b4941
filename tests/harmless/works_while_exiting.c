/* Starts threads and children from exit handlers, destructors and the last flush of a stream, while another
 * thread still allocates. */
#include "tests/harmless/harmless.h"

static void *work(void *forever)
{
    do
        churn(10);
    while (forever);
    return NULL;
}

static void work_late(void)
{
    pthread_join(start(work, NULL), NULL);
    pid_t child = fork();
    if (child == 0) {
        churn(10);
        _exit(7);
    }
    check(exit_code(child) == 7, "a late child failed");
}

__attribute__((destructor)) static void destroy(void)
{
    work_late();
}

static ssize_t on_last_flush(void *cookie, const char *text, size_t size)
{
    pthread_join(start(work, cookie), NULL);
    return write(STDOUT_FILENO, text, size);
}

int main(void)
{
    pid_t child = fork();
    if (child == 0) {
        at_quick_exit(work_late);
        quick_exit(9);
    }
    check(exit_code(child) == 9, "quick_exit lost its status");
    atexit(work_late);
    pthread_detach(start(work, "forever"));
    fputs("ok\n", fopencookie(NULL, "w", (cookie_io_functions_t){.write = on_last_flush}));
}
