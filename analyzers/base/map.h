/* Hash tables. Context: tool. All zeros is an empty table. Each is seeded at random, so keys taken from a
 * recording cannot be chosen to collide; neither can be walked in hash order, so output stays repeatable. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "analyzers/base/memory.h"

/* From any 64-bit key to a 64-bit value, typically an array index plus one. */
struct sw_map {
    struct sw_map_slot *slots;
    size_t count, capacity;
    uint64_t seed, value_of_zero;
};

/* The key's value, or 0 if it has none. */
uint64_t sw_map_get(const struct sw_map *map, uint64_t key);
/* Where the key's value is kept, 0 at first. Valid until the next sw_map_at. */
uint64_t *sw_map_at(struct sw_map *map, uint64_t key);
void sw_map_free(struct sw_map *map);

/* Numbers distinct byte strings 0, 1, 2... in order of arrival, and keeps a copy of each. */
struct sw_key {
    void *bytes; /* aligned, followed by a NUL, and never moved */
    size_t size;
};
struct sw_interner {
    SW_ARRAY(struct sw_key) keys;
    struct sw_map by_hash;
    uint64_t seed;
};

/* The number of these bytes. They are new if it equals the earlier keys.count. */
size_t sw_intern(struct sw_interner *interner, const void *bytes, size_t size);
/* The one copy of this text, so that equal texts are equal pointers. */
const char *sw_intern_text(struct sw_interner *interner, const char *text);
void sw_interner_free(struct sw_interner *interner);
