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
struct sw_buffer {
    char *bytes;
    size_t size, capacity;
};

/* Adds `size` zero bytes and returns them, or NULL. Earlier pointers into the buffer are no longer valid. */
void *sw_buffer_extend(struct sw_buffer *buffer, size_t size);
void sw_buffer_free(struct sw_buffer *buffer);

#define SW_BUFFER_ADD(buffer, type) ((type *)sw_buffer_extend(buffer, sizeof(type)))
#define SW_BUFFER_ITEMS(buffer, type) ((type *)(buffer)->bytes)
#define SW_BUFFER_COUNT(buffer, type) ((buffer)->size / sizeof(type))
