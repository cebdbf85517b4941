/* The watcher's memory. It comes from mimalloc, loaded privately, so the watcher never enters the program's
 * allocator and still works when that is what hung. Context: watcher, unless a function says otherwise. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Context: hook. Until mimalloc is loaded, and if that fails, each block is a mapping of its own. */
void sw_private_heap_load(void);

/* Gives back the address space that mimalloc reserved and did not use, and uses mimalloc no more. */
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
