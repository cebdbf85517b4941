/* Takes the agent's threads out of what /proc tells a program that has one thread of its own. Sandboxes and
 * interpreters ask before they do what only such a program may. The answers are corrected as they pass, so
 * the watcher goes on. A path is relative to `directory`, and the kernel has accepted it. Context: signal. */
#pragma once
#include "agent/core/calls/count_files.h"

/* Whether a file may be in /proc, whose files are empty and have this block size. */
SW_INLINE bool sw_may_be_in_proc(uint64_t size, uint64_t block_size)
{
    return block_size == 1024 && !size;
}

/* How many links to take from the directory: none unless it is this process's `task`. */
unsigned sw_hidden_links(int directory, const char *path, uint64_t device, uint64_t inode);

/* Whether a directory's entry could stand for one of the agent's threads. */
bool sw_names_agent_thread(const char *name);

/* Whether the directory is this process's `task`, and the agent's threads are to be left out of it. */
bool sw_hides_threads_in(int directory, const char *path);

/* Context: hook. Notes the new descriptor if it is this process's `stat` or `status`. */
void sw_thread_count_opened(int fd, int directory, const char *path);

/* Corrects what was just read from a descriptor that has a sw_count_format_of. */
void sw_thread_count_correct(int fd, void *text, size_t size);

SW_INLINE void sw_thread_count_read(int fd, void *text, long result)
{
    if (SW_UNLIKELY(sw_count_format_of(fd)) && result > 0)
        sw_thread_count_correct(fd, text, (size_t)result);
}
