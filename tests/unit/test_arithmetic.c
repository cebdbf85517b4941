#include "tests/support/unit.h"

#include <math.h>

#include "agent/core/base/arithmetic.h"
#include "agent/core/base/base.h"

TEST(the_exponential_agrees_with_libm)
{
    uint64_t seed = 1;
    for (unsigned i = 0; i < 200000; i++) {
        uint64_t bits = sw_random(&seed) >> i % 64 | 1;
        assert_true(fabs(sw_exponential(bits) + log((double)bits * 0x1p-64)) < 1e-7);
    }
    assert_true(sw_exponential(UINT64_MAX) >= 0);
    assert_true(sw_exponential(0) < 45);
}

TEST(the_chance_agrees_with_libm)
{
    assert_true(sw_chance_within(0) == 0);
    for (int step = -4000; step < 2000; step++) {
        double x = exp2(step / 100.0), chance = sw_chance_within(x);
        assert_true(fabs(chance / -expm1(-x) - 1) < 1e-7);
        assert_true(chance <= 1);
    }
}

TEST(weighted_samples_add_up_to_what_was_allocated)
{
    const double sizes[] = {0.05, 1, 8}; /* in mean gaps */
    uint64_t seed = 1;
    for (size_t i = 0; i < SW_COUNT_OF(sizes); i++) {
        double blocks = 0;
        for (int block = 0; block < 1000000; block++)
            if (sw_exponential(sw_random(&seed)) < sizes[i])
                blocks += 1 / sw_chance_within(sizes[i]);
        assert_in_range((uint64_t)blocks, 980000, 1020000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_exponential_agrees_with_libm),
        cmocka_unit_test(the_chance_agrees_with_libm),
        cmocka_unit_test(weighted_samples_add_up_to_what_was_allocated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
