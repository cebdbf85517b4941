/* Where the threads of one process are blocked. Nothing stops it, signals it or writes to it.
 * injector/attach/peek.c does this with the unwinder of `attach`, so one tool process can examine only one.
 * Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct sw_peek {
    long call;               /* a system call's number, or negative */
    uint64_t first_argument; /* of that call */
    uint32_t stack;          /* in the recording below; 0 if unknown */
    int owner;               /* of the mutex that it waits for, or 0 */
    uint64_t mutex;          /* encoded like a frame */
};

/* Returns a descriptor from which to read a recording that has the modules and stacks; or -1, as when the
 * process's memory may not be read. */
int sw_peek_begin(int pid);
/* Before each round of looks. */
void sw_peek_prepare(void);
/* False unless the thread is blocked. */
bool sw_peek_at(int tid, struct sw_peek *peek);
