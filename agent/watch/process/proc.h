/* What the kernel tells the watcher about its own process. Context: watcher. */
#pragma once
#include "agent/watch/inspect/host.h"

/* For a new watcher thread. Sets sw_proc_directory. */
void sw_proc_open(void);

/* When the process began, in clock ticks since boot; 0 if that cannot be read. */
uint64_t sw_proc_start_ticks(void);

/* The main thread is listed for as long as any other lives. */
bool sw_proc_is_ended_main_thread(int tid);

/* Adds no NUL. */
void sw_proc_thread_name(int tid, char *out, size_t size);

/* What sw_read_memory does in the agent. */
size_t sw_read_own_memory(void *to, uintptr_t from, size_t size);

/* Whether this page is known to be shared with no other process. It must have been written to. */
bool sw_memory_is_private(uintptr_t address);

/* Sets the lowest bit of a byte for each page that is in memory. It may fail if some are not mapped. */
bool sw_pages_present(uintptr_t start, size_t pages, uint8_t *present);

/* Calls `visit` with the name of each entry but . and .., until it returns false. */
void sw_list_directory(int directory, bool (*visit)(int directory, const char *name, void *context),
                       void *context);

/* The program's descriptor directory, which the caller closes; or negative. */
int sw_proc_open_descriptors(void);

struct sw_process_status {
    uint64_t resident_bytes, anonymous_bytes, data_bytes, threads, descriptors;
};

/* Leaves alone what cannot be read. The watcher is not counted among the threads. */
void sw_proc_status(struct sw_process_status *status);
