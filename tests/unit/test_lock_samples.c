#include "tests/support/unit.h"

#include <math.h>

#include "agent/core/locks/lock_samples.h"

struct figures {
    double count, ns;
};

/* Two stacks wait alike in all, one briefly and often, and the other long and seldom. */
static size_t wait_until_a_look(unsigned waits, uint64_t *random, struct figures truth[2],
                                struct figures estimate[2])
{
    static struct sw_lock_sample samples[SW_MAX_LOCK_SAMPLES];
    for (unsigned i = 0; i < waits; i++) {
        struct sw_lock_sample sample = {.stack = sw_random(random) % 100 == 0};
        uint64_t ns = (1 + sw_random(random) % 20000) * (sample.stack ? 100 : 1);
        truth[sample.stack].count++;
        truth[sample.stack].ns += (double)ns;
        if (sw_lock_sample_choose(ns, random, &sample))
            assert_true(sw_lock_sample_add(&sample));
    }
    size_t count = sw_lock_samples_take(samples);
    for (const struct sw_lock_sample *sample = samples; sample < samples + count; sample++) {
        estimate[sample->stack].count += (double)sample->stands_for_ns / (double)sample->waited_ns;
        estimate[sample->stack].ns += (double)sample->stands_for_ns;
    }
    return count;
}

TEST(estimates_are_unbiased_and_samples_few)
{
    uint64_t random = 1;
    struct figures truth[2] = {0}, estimate[2] = {0};
    for (int look = 0; look < 400; look++)
        assert_in_range(wait_until_a_look(20000, &random, truth, estimate), 50, 150);
    for (int stack = 0; stack < 2; stack++) {
        assert_true(fabs(estimate[stack].ns / truth[stack].ns - 1) < 0.05);
        assert_true(fabs(estimate[stack].count / truth[stack].count - 1) < 0.15);
    }
    assert_in_range(wait_until_a_look(2000000, &random, truth, estimate), 150, 256);
}

TEST(a_child_starts_with_none)
{
    static struct sw_lock_sample samples[SW_MAX_LOCK_SAMPLES];
    for (unsigned i = 0; i < SW_MAX_LOCK_SAMPLES; i++)
        assert_true(sw_lock_sample_add(samples));
    assert_false(sw_lock_sample_add(samples));
    sw_lock_samples_reset();
    assert_true(sw_lock_sample_add(samples));
    assert_int_equal(sw_lock_samples_take(samples), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(estimates_are_unbiased_and_samples_few),
        cmocka_unit_test(a_child_starts_with_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
