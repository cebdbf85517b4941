/* What /proc says of a process. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct sw_process_stat {
    char state; /* R, S, D, T, Z, ... */
    pid_t parent;
    uint64_t start_ticks; /* since boot */
};

/* Ends the text with a NUL. False if the file is missing or empty. */
bool sw_read_small_file(const char *path, char *text, size_t size);

bool sw_process_stat(pid_t pid, struct sw_process_stat *out);

/* The number after "NAME:" in /proc/self/status, or -1. */
long sw_own_status_number(const char *name);
