/* Tells one cause from another. Evidence is a series of weighted samples, each of which names some keys: the
 * functions of a stack, or a lock. A cause is new if much of it lies under a key that known causes hardly
 * had. Pure, and of a fixed size. Context: watcher. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SW_CAUSE_KEYS 256

/* Zeroed, it is empty. With too many keys, the lightest are forgotten. */
struct sw_cause {
    double total, latest; /* the weight of all samples, and of the last */
    uint32_t samples;
    struct sw_cause_part {
        uint64_t key;
        float weight;
        uint32_t sample; /* the last that named the key */
    } parts[SW_CAUSE_KEYS];
};

void sw_cause_add_sample(struct sw_cause *self, double weight);
/* Adds to the last sample. A key counts once in it, and 0 is no key. */
void sw_cause_add_key(struct sw_cause *self, uint64_t key);

double sw_cause_share(const struct sw_cause *self, uint64_t key);

/* The share that a cause needs to trip a rule nearly by itself, when all causes together reach `value`. */
double sw_cause_telling_share(double value, double threshold);

/* The heaviest key that has `min_share` of `seen` and far less of every known cause, or 0. Among keys of the
 * same weight, `preferred` wins. */
uint64_t sw_cause_new_key(const struct sw_cause *seen, const struct sw_cause *const *known, size_t count,
                          double min_share, uint64_t preferred);

/* Whether `seen` has no trace of a known cause. `key` is what made that cause new, or 0. */
bool sw_cause_is_gone(const struct sw_cause *known, uint64_t key, const struct sw_cause *seen);
