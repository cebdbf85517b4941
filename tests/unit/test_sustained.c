#include "tests/support/unit.h"

#include "analyzers/detect/sustained.h"

#define SECOND 1000000000ULL

static enum sw_sustained_verdict second(struct sw_sustained *use, uint64_t number, double value)
{
    return sw_sustained_add(use, number * SECOND, (number + 1) * SECOND, value, 80, 3 * SECOND);
}

TEST(one_dip_starts_the_count_again)
{
    struct sw_sustained use = {0};
    assert_int_equal(second(&use, 10, 90), SW_JUST_ABOVE);
    assert_int_equal(second(&use, 11, 90), SW_JUST_ABOVE);
    assert_int_equal(second(&use, 12, 80), SW_JUST_BELOW);
    assert_int_equal(second(&use, 13, 90), SW_JUST_ABOVE);
    assert_int_equal(second(&use, 14, 90), SW_JUST_ABOVE);
    assert_int_equal(second(&use, 15, 90), SW_STAYS_ABOVE);
    assert_int_equal(use.since_ns, 13 * SECOND);
}

TEST(a_slightly_early_interval_is_long_enough)
{
    struct sw_sustained use = {0};
    second(&use, 0, 90);
    second(&use, 1, 90);
    struct sw_sustained same = use;
    assert_int_equal(sw_sustained_add(&use, 2 * SECOND, 3 * SECOND - SECOND / 100, 90, 80, 3 * SECOND),
                     SW_STAYS_ABOVE);
    assert_int_equal(sw_sustained_add(&same, 2 * SECOND, 3 * SECOND - SECOND / 2, 90, 80, 3 * SECOND),
                     SW_JUST_ABOVE);
}

TEST(the_mean_is_weighted_by_time)
{
    struct sw_sustained use = {0};
    assert_true(sw_sustained_mean(&use, 0) == 0);
    second(&use, 0, 10);
    second(&use, 1, 100);
    sw_sustained_add(&use, 2 * SECOND, 5 * SECOND, 200, 80, 3 * SECOND);
    assert_float_equal(sw_sustained_mean(&use, 5 * SECOND), 175, 1e-4);
}

TEST(verdicts_follow_the_length_of_the_run)
{
    struct sw_sustained use = {0};
    unsigned seed = 1, run = 0;
    bool above = false;
    for (uint64_t number = 0; number < 10000; number++) {
        bool crosses = pick(&seed, 4) == 0;
        above ^= crosses;
        run = crosses ? 1 : run + 1;
        enum sw_sustained_verdict stays = above ? SW_STAYS_ABOVE : SW_STAYS_BELOW,
                                  just = above ? SW_JUST_ABOVE : SW_JUST_BELOW;
        assert_int_equal(second(&use, number, pick(&seed, 81) + (above ? 81 : 0)), run >= 3 ? stays : just);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_dip_starts_the_count_again),
        cmocka_unit_test(a_slightly_early_interval_is_long_enough),
        cmocka_unit_test(the_mean_is_weighted_by_time),
        cmocka_unit_test(verdicts_follow_the_length_of_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
