/* stdio's own writes reach no hook. The hooks here mark the calls that are about to make one, so that a slow
 * write has an exact time, and is seen even where the kernel hides what threads are doing. */
#include <stdio.h>

#include "agent/core/glibc/layout.h"
#include "hooks/call.h"

#define MAY_WRITE(type, name, parameters, arguments, will_write)                                      \
    SW_HOOK(type, name, parameters)                                                                   \
    {                                                                                                 \
        struct sw_thread *self = sw_self;                                                             \
        if (!stream || !(will_write) || !self->real || sw_stream_descriptor(stream) < 0)              \
            return SW_FORWARD(name, arguments);                                                       \
        sw_io_begin(self, 0, SW_WAIT_NONE);                                                           \
        struct sw_call outer =                                                                        \
            sw_call_begin(self, SW_WAIT_WRITE, (uintptr_t)sw_stream_descriptor(stream), SW_CALLER()); \
        type result = SW_FORWARD(name, arguments);                                                    \
        sw_io_returned(self, 0);                                                                      \
        sw_call_end(self, &outer);                                                                    \
        return result;                                                                                \
    }

// clang-format off
MAY_WRITE(int,    fflush, (FILE *stream), (stream), sw_stream_has_output(stream))
MAY_WRITE(size_t, fwrite, (const void *from, size_t size, size_t n, FILE *stream), (from, size, n, stream), sw_stream_overflows(stream, size * n))
// clang-format on
