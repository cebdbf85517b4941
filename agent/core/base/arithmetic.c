#include "agent/core/base/arithmetic.h"

#include "agent/core/base/base.h"

#define LN_2 0.6931471805599453

double sw_exponential(uint64_t random)
{
    /* random / 2^64 = m / 2^(zeros + 1), with m in [1, 2); ln m = 2 atanh((m - 1) / (m + 1)). */
    int zeros = __builtin_clzll(random | 1);
    double m = (double)((random | 1) << zeros >> 11) * 0x1p-52, z = (m - 1) / (m + 1), square = z * z,
           series = 0;
    for (int odd = 15; odd > 0; odd -= 2)
        series = series * square + 1.0 / odd;
    double result = (zeros + 1) * LN_2 - 2 * z * series;
    return result > 0 ? result : 0;
}

double sw_chance_within(double x)
{
    if (x > 20)
        return 1;
    /* A short series for a small x, then p(2x) = p(x) (2 - p(x)). */
    int halvings = 0;
    for (; x > 1.0 / 64; halvings++)
        x /= 2;
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
    while (halvings--)
        chance *= 2 - chance;
    return chance;
}

uint64_t sw_draw_gap(uint64_t mean_gap, uint64_t random)
{
    uint32_t theirs = sw_arithmetic_begin(&random);
    return sw_arithmetic_end(theirs, (uint64_t)(sw_exponential(random) * (double)mean_gap) + 1);
}

uint64_t sw_sample_weight(uint64_t size, uint64_t mean_gap)
{
    if (!size || size / 20 > mean_gap)
        return size;
    uint32_t theirs = sw_arithmetic_begin(&size);
    uint64_t weight = (uint64_t)((double)size / sw_chance_within((double)size / (double)mean_gap));
    return SW_MAX(sw_arithmetic_end(theirs, weight), size);
}
