#include "analyzers/detect/memory_limit.h"
#include "tests/support/unit.h"

#define MS 1000000ULL

static struct sw_pause_row ended[2];

/* The look that ends the given quarter of a second. */
static unsigned look(struct sw_stall_joiner *joiner, uint64_t quarter, uint64_t stalled_ms, bool is_held)
{
    struct sw_memory_stall stall = {quarter * 250 * MS, 250 * MS, stalled_ms * MS, is_held};
    return sw_join_stall(joiner, &stall, 1000 * MS, ended);
}

static void an_unbroken_stall_is_one_pause(void **state)
{
    (void)state;
    struct sw_stall_joiner joiner = {0};
    for (uint64_t quarter = 4; quarter < 7; quarter++)
        assert_int_equal(look(&joiner, quarter, 250, true), 0);
    assert_int_equal(look(&joiner, 7, 260, true), 1);
    assert_int_equal(ended[0].start_ns, 1000 * MS);
    assert_int_equal(sw_pause_mean_ns(ended), 1000 * MS);
    assert_int_equal(ended[0].cause, SW_PAUSE_MEMORY_HIGH);
    assert_int_equal(look(&joiner, 8, 240, false), 0);
    assert_int_equal(look(&joiner, 9, 0, false), 1);
    assert_int_equal(sw_pause_mean_ns(ended), 240 * MS);
}

static void scattered_stalls_are_short_pauses(void **state)
{
    (void)state;
    struct sw_stall_joiner joiner = {0};
    assert_int_equal(look(&joiner, 0, 250, true), 0);
    assert_int_equal(look(&joiner, 1, 150, true), 2);
    assert_int_equal(ended[1].length_ns, 150 * MS);
    assert_true(sw_pause_mean_ns(&ended[1]) <= 10 * MS);
}

static void the_stalls_of_others_are_no_pause(void **state)
{
    (void)state;
    struct sw_stall_joiner joiner = {0};
    for (uint64_t quarter = 0; quarter < 10; quarter++)
        assert_int_equal(look(&joiner, quarter, 250, false), 0);
}

static void at_the_limit_or_about_to_be(void **state)
{
    (void)state;
    assert_true(sw_is_at_memory_limit(100, 95, 95));
    assert_true(sw_is_at_memory_limit(100, 50, 75));
    assert_false(sw_is_at_memory_limit(100, 74, 75));
    assert_false(sw_is_at_memory_limit(100, 99, 75));
    assert_false(sw_is_at_memory_limit(100, 0, 45));
    assert_false(sw_is_at_memory_limit(0, 50, 75));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unbroken_stall_is_one_pause), cmocka_unit_test(scattered_stalls_are_short_pauses),
        cmocka_unit_test(the_stalls_of_others_are_no_pause), cmocka_unit_test(at_the_limit_or_about_to_be)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
