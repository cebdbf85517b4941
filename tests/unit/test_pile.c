#include "analyzers/detect/pile.h"
#include "tests/support/unit.h"

#define SECOND 1000000000ULL

static struct sw_pile pile;
static uint64_t now;

/* Returns the gravest state on the way. */
static enum sw_pile_state go(double from, double step, int seconds)
{
    static const struct sw_pile_terms terms = {.growth = 256, .for_ns = 3 * SECOND, .ceiling = 8000};
    enum sw_pile_state gravest = SW_PILE_CALM;
    for (int i = 0; i < seconds; i++) {
        enum sw_pile_state state =
            sw_pile_judge(&pile, &terms, (struct sw_trend_point){now += SECOND, from + step * i});
        gravest = state > gravest ? state : gravest;
    }
    return gravest;
}

static int reset(void **state)
{
    (void)state;
    pile = (struct sw_pile){0};
    return 0;
}

static void steps_and_bursts_are_calm(void **state)
{
    (void)state;
    for (int burst = 0; burst < 20; burst++) {
        assert_int_equal(go(10, 0, 7), SW_PILE_CALM);
        assert_int_equal(go(3000, 0, 5), SW_PILE_CALM);
    }
    assert_int_equal(go(3000, 0, 1000), SW_PILE_CALM);
}

static void a_slow_leak_rises_and_levels_off(void **state)
{
    (void)state;
    assert_int_equal(go(10, 0.01, 20000), SW_PILE_CALM);
    assert_int_equal(go(210, 0.01, 20000), SW_PILE_RISING);
    struct sw_rise rise = pile.rise;
    assert_true(
        sw_pile_went_on(&rise, (struct sw_trend_point){rise.to.time_ns + 5000 * SECOND, rise.to.level + 50}));
    assert_false(
        sw_pile_went_on(&rise, (struct sw_trend_point){rise.to.time_ns + 5000 * SECOND, rise.to.level + 2}));
    go(410, 0, 100000);
    assert_int_equal(go(410, 0, 1), SW_PILE_CALM);
}

static void near_the_limit_it_is_full_until_it_falls(void **state)
{
    (void)state;
    go(8000, 0, 100);
    assert_int_equal(go(8000, 0, 1), SW_PILE_FULL);
    assert_int_equal(go(100, 0, 1), SW_PILE_CALM);
}

static void connections_in_use_are_told_from_a_leak(void **state)
{
    (void)state;
    const struct sw_pile_terms usual = {.growth = 256};
    const struct sw_pile_use busy = {400, 10, 0}, idle = {0, 410, 0}, more_idle = {0, 500, 0},
                             closed = {0, 410, 400};
    assert_true(sw_pile_is_in_use(busy, &usual));
    assert_false(sw_pile_is_in_use((struct sw_pile_use){0}, &usual));
    assert_false(sw_pile_is_in_use((struct sw_pile_use){100, 200, 0}, &usual));
    assert_false(sw_pile_is_in_use((struct sw_pile_use){5000, 300, 0}, &usual));
    assert_false(sw_pile_turned_bad(busy, idle, &usual, SW_PILE_CALM));
    assert_false(sw_pile_turned_bad(busy, idle, &usual, SW_PILE_RISING));
    assert_true(sw_pile_turned_bad(idle, more_idle, &usual, SW_PILE_RISING));
    assert_false(sw_pile_turned_bad(busy, closed, &usual, SW_PILE_CALM));
    assert_true(sw_pile_turned_bad(closed, closed, &usual, SW_PILE_CALM));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(steps_and_bursts_are_calm, reset),
        cmocka_unit_test_setup(a_slow_leak_rises_and_levels_off, reset),
        cmocka_unit_test_setup(near_the_limit_it_is_full_until_it_falls, reset),
        cmocka_unit_test(connections_in_use_are_told_from_a_leak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
