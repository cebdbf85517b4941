#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "analyzers/detect/heap_diff.h"

static struct sw_heap_gain exact(double first, double second, double third)
{
    const struct sw_heap_level levels[] = {{.bytes = first}, {.bytes = second}, {.bytes = third}};
    return sw_heap_diff(levels, 3);
}

static void trends_are_told_apart(void **state)
{
    (void)state;
    assert_int_equal(exact(0, 10, 20).trend, SW_TREND_GROWING);
    assert_int_equal(exact(10, 20, 20).trend, SW_TREND_STEPPED);
    assert_int_equal(exact(100, 200, 201).trend, SW_TREND_STEPPED);
    assert_int_equal(exact(0, 0, 20).trend, SW_TREND_ERRATIC);
    assert_int_equal(exact(10, 5, 20).trend, SW_TREND_ERRATIC);
    assert_int_equal(exact(10, 30, 10).trend, SW_TREND_LEVEL);
    assert_int_equal(exact(30, 20, 10).trend, SW_TREND_SHRANK);
    assert_int_equal(sw_heap_diff(NULL, 0).trend, SW_TREND_LEVEL);
}

static void surviving_blocks_add_no_error(void **state)
{
    (void)state;
    const struct sw_heap_level levels[] = {{1e6, 10, 1e10, 1e10}, {1e6 + 50, 11, 1e10 + 100, 100}};
    struct sw_heap_gain gain = sw_heap_diff(levels, 2);
    assert_int_equal(lround(gain.error), 20);
    assert_int_equal(gain.trend, SW_TREND_GROWING);
}

static void replaced_blocks_add_their_error_twice(void **state)
{
    (void)state;
    const struct sw_heap_level levels[] = {{1000, 1, 800, 800}, {1070, 1, 800, 800}};
    struct sw_heap_gain gain = sw_heap_diff(levels, 2);
    assert_int_equal(lround(gain.error), 80);
    assert_int_equal(gain.trend, SW_TREND_LEVEL);
}

/* Samples `blocks` blocks of one byte, each with a chance of 1 in 20. */
static struct sw_heap_level sample(int blocks, unsigned short seed[3])
{
    struct sw_heap_level level = {0};
    for (int i = 0; i < blocks; i++)
        if (erand48(seed) < 0.05)
            sw_heap_level_add(&level, &(struct sw_heap_level){20, 20, 380, 380});
    return level;
}

static void the_error_covers_about_95_percent_of_estimates(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    int covered = 0;
    for (int trial = 0; trial < 400; trial++) {
        struct sw_heap_level kept = sample(5000, seed);
        struct sw_heap_level levels[3];
        for (int i = 0; i < 3; i++) {
            struct sw_heap_level leaked = sample(1000, seed);
            sw_heap_level_add(&kept, &leaked);
            levels[i] = sample(200, seed);
            sw_heap_level_add(&levels[i], &kept);
            kept.new_variance = 0;
        }
        struct sw_heap_gain gain = sw_heap_diff(levels, 3);
        covered += fabs(gain.bytes - 2000) <= gain.error;
    }
    assert_in_range(covered, 368, 397);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trends_are_told_apart),
        cmocka_unit_test(surviving_blocks_add_no_error),
        cmocka_unit_test(replaced_blocks_add_their_error_twice),
        cmocka_unit_test(the_error_covers_about_95_percent_of_estimates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
