#include "analyzers/profile/sample_sums.h"

#include <stdlib.h>

#include "agent/abi/sample_labels.h"

void sw_sample_sums_add(struct sw_sample_sums *sums, const struct sw_sample_row *sample)
{
    uint64_t *thread = sw_map_at(&sums->thread_numbers, (uint64_t)sample->tid + 1);
    if (!*thread)
        *thread = sums->thread_numbers.count;
    uint64_t key = *thread << 40 | (uint64_t)SW_LABEL_OF(sample->flags) << 32 | sample->stack;
    uint64_t *place = sw_map_at(&sums->places, key);
    if (!*place) {
        *SW_PUSH(&sums->rows) = *sample;
        *place = sums->rows.count;
        return;
    }
    uint64_t *weight = &sums->rows.items[*place - 1].weight;
    if (__builtin_add_overflow(*weight, sample->weight, weight))
        *weight = UINT64_MAX;
}

void sw_sample_sums_free(struct sw_sample_sums *sums)
{
    free(sums->rows.items);
    sw_map_free(&sums->thread_numbers);
    sw_map_free(&sums->places);
}
