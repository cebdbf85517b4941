/* What the agent's unwinder asks of its surroundings, answered for another process. modules.c has the rest.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>

#include "agent/core/base/direct_x86_64.h"
#include "agent/core/base/notes.h"
#include "agent/core/base/private_heap.h"
#include "agent/core/base/text.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/inspect/proc.h"
#include "injector/attach/recorder.h"
#include "injector/attach/target.h"

/* The unwinder refers to this section, though no module is the agent here. */
static struct sw_direct_site no_site __attribute__((used, section("sw_direct")));

size_t sw_read_memory(void *to, uintptr_t from, size_t size)
{
    struct iovec here = {to, size}, there = {(void *)from, size}; // NOLINT(performance-no-int-to-ptr)
    ssize_t copied = process_vm_readv(sw_target.reader, &here, 1, &there, 1, 0);
    return copied > 0 ? (size_t)copied : 0;
}

long sw_proc_read_task(int tid, const char *name, char *out, size_t size)
{
    char path[64];
    sw_put_text(path, sizeof path, "task/%d/%s", tid, name);
    return sw_read_text(sw_target.directory, path, out, size);
}

uint64_t sw_thread_cpu_ns(int tid)
{
    char text[96];
    sw_proc_read_task(tid, "schedstat", text, sizeof text);
    return strtoull(text, NULL, 10);
}

void *sw_allocate(size_t size)
{
    return calloc(1, size);
}

void sw_release(void *block)
{
    free(block);
}

void sw_note(enum sw_note_kind kind, const char *format, ...)
{
    char text[512];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    sw_record_note(kind, text);
}
