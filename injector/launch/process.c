#include "injector/launch/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analyzers/base/proc.h"

static void close_between(int first, int last)
{
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return;
    long table_size = sw_own_status_number("FDSize");
    long end = MIN(table_size > 0 ? table_size : sysconf(_SC_OPEN_MAX), last);
    for (int descriptor = first; descriptor <= end; descriptor++)
        close(descriptor);
}

void sw_keep_only(const int *kept, unsigned count)
{
    for (int first = 0;;) {
        int next = INT_MAX;
        for (unsigned i = 0; i < count; i++)
            if (kept[i] >= first)
                next = MIN(next, kept[i]);
        close_between(first, next - 1);
        if (next == INT_MAX)
            break;
        first = next + 1;
    }
    sw_fill_closed_streams();
}

void sw_fill_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/", O_PATH | O_CLOEXEC);
}

void sw_retitle(const char *title, char *last_word)
{
    size_t room = (size_t)(last_word + strlen(last_word) - program_invocation_name);
    strncpy(program_invocation_name, title, room);
    prctl(PR_SET_NAME, title);
}

bool sw_start_thread(pthread_t *thread, void *(*body)(void *), void *context)
{
    enum { STACK_SIZE = 256 << 10 };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool started = pthread_create(thread, &attributes, body, context) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
