#include "analyzers/base/map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

struct sw_map_slot {
    uint64_t key, value; /* key 0 marks a free slot */
};

static uint64_t random_seed(const void *table)
{
    uint64_t seed;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) != sizeof seed)
        seed = (uintptr_t)table;
    return seed | 1;
}

static uint64_t mix(uint64_t value)
{
    for (int round = 0; round < 2; round++)
        value = (value ^ value >> 32) * 0x9e3779b97f4a7c15ULL;
    return value ^ value >> 32;
}

static struct sw_map_slot *slot_for(const struct sw_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t at = mix(key ^ map->seed) & mask;
    while (map->slots[at].key && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static void grow(struct sw_map *map)
{
    struct sw_map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = sw_alloc(map->capacity, sizeof *map->slots);
    if (!map->seed)
        map->seed = random_seed(map);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *slot_for(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint64_t sw_map_get(const struct sw_map *map, uint64_t key)
{
    if (!key)
        return map->value_of_zero;
    return map->capacity ? slot_for(map, key)->value : 0;
}

uint64_t *sw_map_at(struct sw_map *map, uint64_t key)
{
    if (!key)
        return &map->value_of_zero;
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    struct sw_map_slot *slot = slot_for(map, key);
    map->count += !slot->key;
    slot->key = key;
    return &slot->value;
}

void sw_map_free(struct sw_map *map)
{
    free(map->slots);
    *map = (struct sw_map){0};
}

/* One multiplication for 16 bytes, since the key of a trace has hundreds. */
static uint64_t fold(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t hash_bytes(uint64_t seed, const uint8_t *bytes, size_t size)
{
    uint64_t hash = mix(seed ^ size);
    uint64_t words[2];
    for (; size > sizeof words; bytes += sizeof words, size -= sizeof words) {
        memcpy(words, bytes, sizeof words);
        hash = fold(hash ^ words[0], seed ^ words[1]);
    }
    words[0] = words[1] = 0;
    if (size)
        memcpy(words, bytes, size);
    return fold(hash ^ words[0], seed ^ words[1]);
}

size_t sw_intern(struct sw_interner *interner, const void *bytes, size_t size)
{
    if (!interner->seed)
        interner->seed = random_seed(interner);
    /* Different bytes with the same hash take the next free hash. */
    for (uint64_t hash = hash_bytes(interner->seed, bytes, size);; hash++) {
        uint64_t *number = sw_map_at(&interner->by_hash, hash);
        if (!*number) {
            struct sw_key *added = SW_PUSH(&interner->keys);
            *added = (struct sw_key){sw_copy(bytes, size), size};
            *number = interner->keys.count;
            return *number - 1;
        }
        const struct sw_key *key = &interner->keys.items[*number - 1];
        if (key->size == size && (!size || memcmp(key->bytes, bytes, size) == 0))
            return *number - 1;
    }
}

const char *sw_intern_text(struct sw_interner *interner, const char *text)
{
    size_t number = sw_intern(interner, text, strlen(text));
    return interner->keys.items[number].bytes;
}

void sw_interner_free(struct sw_interner *interner)
{
    SW_EACH(key, &interner->keys)
        free(key->bytes);
    free(interner->keys.items);
    sw_map_free(&interner->by_hash);
    *interner = (struct sw_interner){0};
}
