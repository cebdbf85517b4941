#include "injector/launch/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

bool sw_read_small_file(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

bool sw_process_stat(pid_t pid, struct sw_process_stat *out)
{
    enum { STATE_FIELD = 3, START_FIELD = 22 };
    char path[32], text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    const char *at = sw_read_small_file(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!at || !at[1])
        return false;
    out->state = at[2];
    out->parent = at[2] ? (pid_t)strtol(at + 3, NULL, 10) : 0;
    for (int field = STATE_FIELD; at && field <= START_FIELD; field++)
        at = strchr(at + 1, ' ');
    out->start_ticks = at ? strtoull(at, NULL, 10) : 0;
    return at != NULL;
}

long sw_own_status_number(const char *name)
{
    char label[64], text[16384];
    int length = snprintf(label, sizeof label, "\n%s:", name);
    const char *at = sw_read_small_file("/proc/self/status", text, sizeof text) ? strstr(text, label) : NULL;
    return at ? strtol(at + length, NULL, 10) : -1;
}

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

int64_t sw_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
