#include "analyzers/base/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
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
