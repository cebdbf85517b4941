#include "agent/core/glibc/stream_reads.h"

#include <stdio.h>

#include "agent/core/base/real.h"
#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/layout.h"
#include "agent/core/glibc/rebind.h"

/* Of struct _IO_jump_t, whose layout old C++ libraries have made part of the ABI. */
#define READ_ENTRY 14

SW_REAL_SLOT(_IO_file_jumps);
SW_REAL_SLOT(_IO_file_read);

static sw_stream_observer *_Atomic stream_observer;

static ssize_t read_stream(FILE *stream, void *to, ssize_t size)
{
    ssize_t result = ((__typeof__(read_stream) *)sw_real__IO_file_read.function)(stream, to, size);
    stream_observer(sw_stream_descriptor(stream), to, result);
    return result;
}

bool sw_observe_stream_reads(sw_stream_observer *observer)
{
    if (atomic_exchange(&stream_observer, observer))
        return true;
    void **table = sw_real_function(&sw_real__IO_file_jumps),
         *real = sw_real_function(&sw_real__IO_file_read);
    return sw_relies_on(SW_GLIBC_REBINDING) && table && real && table[READ_ENTRY] == real &&
           sw_rebind_entry(&table[READ_ENTRY], read_stream);
}
