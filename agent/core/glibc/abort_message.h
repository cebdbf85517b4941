/* The C library's reason for an abort: a failed assertion, a corrupt heap, a smashed stack. */
#pragma once
#include <link.h>
#include <stdint.h>

/* Context: watcher. Where the text is, or 0. The program may have overwritten it, so check each read. */
uintptr_t sw_abort_message(const struct link_map *libc);
