/* Rust prints a panic's message and keeps it nowhere that could be found later, so the latest one is copied
 * as it is written to standard error. Context: signal. */
#pragma once
#include "agent/core/base/base.h"

struct sw_thread;

struct sw_panic_text {
    const struct sw_thread *thread;
    uint64_t time_ns;
    size_t size;
    char text[512]; /* what follows "panicked at ", without a NUL */
};
extern struct sw_panic_text sw_panic_text;

/* The thread has written these bytes to standard error. */
void sw_panic_text_take(const struct sw_thread *thread, const char *bytes, size_t size);
