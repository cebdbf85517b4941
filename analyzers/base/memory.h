/* Checked allocation and growable arrays. Context: tool.
 * Nothing here returns NULL: see sw_out_of_memory. Release with free. */
#pragma once
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define SW_COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Jumps out of the thread's innermost sw_try. Outside any, says so and exits with status 125. */
_Noreturn void sw_out_of_memory(void);
/* Returns false if memory ran out in `work`. What that was changing is then fit only to be freed. */
bool sw_try(void (*work)(void *context), void *context);

/* Frees a pointer variable when it leaves its scope: `SW_AUTO_FREE char *name = sw_format(...);`. Always
 * initialize the variable. The jump out of sw_try runs no cleanup, so code that the reader library calls must
 * not hold such a variable across another allocation. */
#define SW_AUTO_FREE __attribute__((cleanup(sw_free_pointee)))

static inline void sw_free_pointee(void *variable)
{
    void *block;
    __builtin_memcpy(&block, variable, sizeof block);
    free(block);
}

/* Zeroed. */
__attribute__((returns_nonnull)) void *sw_alloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *sw_resize(void *block, size_t count, size_t size);
/* A copy followed by a NUL, so it serves for text too. */
__attribute__((returns_nonnull)) void *sw_copy(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *sw_copy_text(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *sw_format(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *sw_vformat(const char *format,
                                                                        va_list arguments);

/* A growable array; all zeros is an empty one. Release with free(array.items). The macros take a pointer to
 * the array and evaluate it more than once. */
#define SW_ARRAY(type)          \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Appends a zeroed item and gives its address. Earlier items may move. */
#define SW_PUSH(array)                                                                 \
    ((array)->items = sw_make_room((array)->items, (array)->count, &(array)->capacity, \
                                   sizeof(__typeof__(*(array)->items))),               \
     &(array)->items[(array)->count++])

/* Declares `item`, a pointer to each item in turn. */
#define SW_EACH(item, array)                                   \
    for (__typeof__ (&*(array)->items)(item) = (array)->items; \
         (item) && (item) < (array)->items + (array)->count; (item)++)

#define SW_SORT(array, compare) \
    sw_sort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)

/* For qsort: -1, 0 or 1. */
#define SW_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Returns `items`, moved if need be, with a zeroed item at index `count`. */
__attribute__((returns_nonnull)) void *sw_make_room(void *items, size_t count, size_t *capacity, size_t size);

/* qsort, for which `items` may be NULL when there are none. */
void sw_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
