/* Finds any stack of a recording in bounded memory: recent ones in a cache, the others in the file itself.
 * Context: tool. All zeros is an empty cache or index. */
#pragma once
#include "analyzers/base/memory.h"
#include "analyzers/library/selfwatch-reader.h"
#include "analyzers/read/reader.h"

/* Shared by all the recordings of a reader, which it tells apart by a number. */
struct sw_stack_cache {
    struct sw_cached_stack *slots;
    uint64_t *frames; /* a ring */
    uint64_t frames_written;
};

/* `stack` is valid until the next put. */
bool sw_stack_cache_get(const struct sw_stack_cache *cache, size_t owner, uint32_t id,
                        struct selfwatch_stack *stack);
void sw_stack_cache_put(struct sw_stack_cache *cache, size_t owner, const struct sw_record *record);
void sw_stack_cache_free(struct sw_stack_cache *cache);

/* A stretch of the file that holds the stacks from `first_id` to the next stretch's. */
struct sw_stretch {
    uint64_t offset;
    uint32_t size, first_id;
};

/* At first each stack has a stretch of its own. When there are too many, neighbours are joined. */
struct sw_stack_index {
    SW_ARRAY(struct sw_stretch) stretches;
    uint64_t widest;
    uint32_t generation, last_id;
    uint8_t *bytes; /* of the stretch last read */
    size_t bytes_capacity;
};

/* Ignores a record of another generation than the index's, or whose id does not rise. */
void sw_stack_index_add(struct sw_stack_index *index, const struct sw_record *record);
/* Reads the stack from the file into the cache, if it is still where it was. */
void sw_stack_index_fetch(struct sw_stack_index *index, int fd, uint32_t id, struct sw_stack_cache *cache,
                          size_t owner);
void sw_stack_index_free(struct sw_stack_index *index);
