#include "tests/support/unit.h"

#include "analyzers/detect/trend.h"

#define SECOND 1000000000ULL

/* The first second at which the level has risen by 100 over at least 5 s, or 0. */
static unsigned first_rise(double (*level)(unsigned second), unsigned seconds)
{
    struct sw_trend trend = {0};
    struct sw_rise rise;
    for (unsigned second = 1; second <= seconds; second++) {
        sw_trend_add(&trend, second * SECOND, level(second));
        if (sw_trend_rising(&trend, 100, 5 * SECOND, &rise))
            return second;
    }
    return 0;
}

static double fast(unsigned second)
{
    return 10.0 * second;
}

static double step(unsigned second)
{
    return second < 100 ? 0 : 1000;
}

static double sawtooth(unsigned second)
{
    return 500.0 * (second % 3);
}

static double slow_beneath_sawtooth(unsigned second)
{
    return sawtooth(second) + second / 10.0;
}

TEST(a_rise_is_found_at_any_pace)
{
    assert_int_equal(first_rise(fast, 100), 11);
    assert_in_range(first_rise(slow_beneath_sawtooth, 2000), 1000, 1500);
}

TEST(a_step_or_a_sawtooth_is_no_rise)
{
    assert_int_equal(first_rise(step, 2000), 0);
    assert_int_equal(first_rise(sawtooth, 2000), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rise_is_found_at_any_pace),
        cmocka_unit_test(a_step_or_a_sawtooth_is_no_rise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
