/* Where glibc puts things, and how large they are. Context: signal. */
#pragma once
#include <stdio.h>

#include "agent/core/base/base.h"
#include "agent/core/glibc/assumptions.h"

/* A return address within so many bytes of the start of abort is taken to be in abort. */
#define SW_ABORT_CODE_SIZE (!sw_relies_on(SW_GLIBC_ABORT_SIZE) ? 0U : sw_running_release < 41 ? 640U : 160U)

/* What each module with thread-local variables adds to a table that every thread has. */
#define SW_TLS_ENTRY_SIZE (sw_relies_on(SW_GLIBC_THREAD_LAYOUT) ? 2 * sizeof(void *) : 0)

/* The thread's pthread_t, which lies at the top of its stack, except on the main thread. */
SW_INLINE uintptr_t sw_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

/* Before glibc 2.34, fork takes locks only if this field of the calling thread is set. pthread_create sets it
 * in both threads. */
SW_INLINE int *sw_multiple_threads_field(void)
{
    return (int *)(sw_thread_pointer() + 3 * sizeof(void *));
}

/* Just above the main thread's outermost frame. */
SW_INLINE uintptr_t sw_main_stack_top(void)
{
    extern void *sw_main_stack_end __asm__("__libc_stack_end");
    return (uintptr_t)sw_main_stack_end + 2 * sizeof(void *);
}

/* sbrk, by a name that no hook takes. */
void *sw_libc_sbrk(intptr_t increment) __asm__("__sbrk");

/* A stream's fields are part of glibc's ABI, for putc. Read without its lock, they are only a guess. */
SW_INLINE int sw_stream_descriptor(const FILE *stream)
{
    return stream->_fileno;
}

SW_INLINE bool sw_stream_has_output(const FILE *stream)
{
    return stream->_IO_write_ptr > stream->_IO_write_base;
}

SW_INLINE bool sw_stream_overflows(const FILE *stream, size_t size)
{
    return (uintptr_t)stream->_IO_write_ptr + size > (uintptr_t)stream->_IO_write_end;
}
