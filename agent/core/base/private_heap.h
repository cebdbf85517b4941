/* The watcher's memory. It comes straight from the kernel, so the watcher never enters the program's
 * allocator and still works when that is what hung. Context: watcher, or hook while the process has no
 * watcher. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Unmaps what is kept in reserve. */
void sw_private_heap_shrink(void);

/* Zeroed, or NULL. */
void *sw_allocate(size_t size);
void sw_release(void *block);

/* A growing array of bytes. All zero is an empty one. */
struct sw_vector {
    char *bytes;
    size_t size, capacity;
};

/* Adds `size` zero bytes and returns them, or NULL. Earlier pointers into the vector are no longer valid. */
void *sw_vector_extend(struct sw_vector *vector, size_t size);
void sw_vector_free(struct sw_vector *vector);

#define SW_VECTOR_ADD(vector, type) ((type *)sw_vector_extend(vector, sizeof(type)))
#define SW_VECTOR_ITEMS(vector, type) ((type *)(vector)->bytes)
#define SW_VECTOR_COUNT(vector, type) ((vector)->size / sizeof(type))
