#include "analyzers/base/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OWN_FAILURE_STATUS 125

/* In any other TLS model the loader might allocate the variable at first use, and abort if it could not. */
static _Thread_local __attribute__((tls_model("initial-exec"))) jmp_buf *recovery;

void sw_out_of_memory(void)
{
    if (recovery)
        longjmp(*recovery, 1);
    (void)fputs("selfwatch: out of memory\n", stderr);
    _Exit(OWN_FAILURE_STATUS);
}

bool sw_try(void (*work)(void *context), void *context)
{
    jmp_buf here;
    jmp_buf *outer = recovery;
    if (setjmp(here)) {
        recovery = outer;
        return false;
    }
    recovery = &here;
    work(context);
    recovery = outer;
    return true;
}

static void *checked(void *block)
{
    if (!block)
        sw_out_of_memory();
    return block;
}

void *sw_alloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *sw_resize(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size ? size : 1));
}

void *sw_copy(const void *bytes, size_t size)
{
    char *copy = sw_alloc(size + 1, 1);
    if (size)
        memcpy(copy, bytes, size);
    return copy;
}

char *sw_copy_text(const char *text)
{
    return checked(strdup(text));
}

char *sw_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *sw_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = sw_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *sw_make_room(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count >= *capacity) {
        *capacity = count + count / 2 + 4;
        items = sw_resize(items, *capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}

void sw_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}
