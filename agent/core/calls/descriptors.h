/* Which stack opened each of the program's descriptors. Lock-free, and inherited through fork as they are.
 * Those below SW_FIRST_TRACED_DESCRIPTOR are left out, so a program that has few pays nothing. */
#pragma once
#include "agent/core/state/thread.h"

struct sw_opener {
    _Atomic uint32_t stack; /* an interned id or a ticket; 0 if it is closed or not known */
    uint32_t file;          /* sw_file_identity, to tell when the number was reused unseen */
    uint64_t opened_ns;
    bool vacant; /* a socket that was closed, though perhaps only by a child of vfork */
};

/* Context: hook. After a call that returned `fd`, which may be negative. */
void sw_descriptor_opened(int fd, struct sw_caller caller);

/* Context: hook. sw_descriptor_opened, for a file that was opened by its path. */
void sw_file_opened(struct sw_thread *self, int fd, const char *path, struct sw_caller caller);

/* Context: hook. Before the call that closes the descriptors, as another thread may have the numbers right
 * after it. */
void sw_descriptor_closing(int fd);
void sw_descriptors_closing(unsigned first, unsigned last, unsigned close_range_flags);

/* Context: signal. NULL if no number near it has been opened. */
struct sw_opener *sw_opener_of(unsigned fd);

/* Context: signal. A hash of the device and inode at `name`, or of `directory` itself for "". 0 if unknown.
 */
uint32_t sw_file_identity(int directory, const char *name);
