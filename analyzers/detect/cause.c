#include "analyzers/detect/cause.h"

#define PROBES 8
/* A key is new if its share is this many times what it was in any known cause. */
#define NEW_FACTOR 6
/* With a smaller share, the chance of sampling could make a key seem new. */
#define MIN_SHARE 0.2
#define MOST 0.6
#define NEARLY 0.7

#define EACH_PART(part, cause)                                                                         \
    for (const struct sw_cause_part *(part) = (cause)->parts; (part) < (cause)->parts + SW_CAUSE_KEYS; \
         (part)++)

/* Where the key is, or else the lightest place that it could take. */
static size_t place_of(const struct sw_cause *self, uint64_t key)
{
    size_t first = (size_t)(key * 0x9e3779b97f4a7c15ULL >> 40) % SW_CAUSE_KEYS, lightest = first;
    for (size_t probe = 0; probe < PROBES; probe++) {
        size_t place = (first + probe) % SW_CAUSE_KEYS;
        if (self->parts[place].key == key)
            return place;
        if (self->parts[place].weight < self->parts[lightest].weight)
            lightest = place;
    }
    return lightest;
}

void sw_cause_add_sample(struct sw_cause *self, double weight)
{
    self->total += self->latest = weight;
    self->samples++;
}

void sw_cause_add_key(struct sw_cause *self, uint64_t key)
{
    if (!key)
        return;
    struct sw_cause_part *part = &self->parts[place_of(self, key)];
    if (part->key != key)
        *part = (struct sw_cause_part){.key = key};
    if (part->sample != self->samples)
        part->weight += (float)self->latest;
    part->sample = self->samples;
}

double sw_cause_share(const struct sw_cause *self, uint64_t key)
{
    const struct sw_cause_part *part = &self->parts[place_of(self, key)];
    return key && part->key == key && self->total > 0 ? part->weight / self->total : 0;
}

double sw_cause_telling_share(double value, double threshold)
{
    double share = value > 0 ? NEARLY * threshold / value : MOST;
    return share < MIN_SHARE ? MIN_SHARE : share > MOST ? MOST : share;
}

uint64_t sw_cause_new_key(const struct sw_cause *seen, const struct sw_cause *const *known, size_t count,
                          double min_share, uint64_t preferred)
{
    uint64_t best = 0;
    double best_share = 0;
    EACH_PART(part, seen) {
        double share = sw_cause_share(seen, part->key);
        bool wins =
            share >= min_share && (share > best_share || (share == best_share && part->key == preferred));
        for (size_t i = 0; wins && i < count; i++)
            wins = sw_cause_share(known[i], part->key) * NEW_FACTOR < share;
        if (wins) {
            best = part->key;
            best_share = share;
        }
    }
    return best;
}

bool sw_cause_is_gone(const struct sw_cause *known, uint64_t key, const struct sw_cause *seen)
{
    if (key)
        return sw_cause_share(seen, key) == 0;
    EACH_PART(part, known)
        if (sw_cause_share(known, part->key) >= MOST && sw_cause_share(seen, part->key) == 0)
            return true;
    return false;
}
