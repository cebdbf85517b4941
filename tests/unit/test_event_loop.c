#include "tests/support/unit.h"

#include "analyzers/detect/event_loop.h"

#define GAP 250ULL
#define FRAMES(...) \
    ((struct sw_frames){(const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8})

static uint64_t look_thrice(struct sw_event_loop *loop, uint64_t passes, uint64_t turns)
{
    for (int i = 0; i < 3; i++)
        sw_event_loop_look(loop, (struct sw_loop_look){loop->looked_ns + GAP, passes, turns}, GAP);
    return loop->away_ns;
}

TEST(time_away_counts_from_the_first_look_until_the_next_poll)
{
    struct sw_event_loop loop = {0};
    assert_int_equal(look_thrice(&loop, 40, 20), 2 * GAP);
    assert_int_equal(loop.left_ns, GAP);
    assert_int_equal(look_thrice(&loop, 40, 20), 5 * GAP);
    assert_int_equal(look_thrice(&loop, 42, 21), 2 * GAP);
}

TEST(an_idle_loop_and_a_few_polls_are_never_away)
{
    struct sw_event_loop loop = {0};
    assert_int_equal(look_thrice(&loop, 41, 21), 0);
    assert_int_equal(look_thrice(&loop, 42, SW_LOOP_MIN_TURNS - 1), 0);
}

TEST(a_stop_of_the_process_does_not_count)
{
    struct sw_event_loop loop = {0};
    look_thrice(&loop, 40, 20);
    assert_int_equal(sw_event_loop_look(&loop, (struct sw_loop_look){100 * GAP, 40, 20}, GAP), 2 * GAP);
}

TEST(finds_the_innermost_function_that_still_runs)
{
    size_t under = 0;
    assert_int_equal(sw_event_loop_shared_depth(FRAMES(10, 20, 30), FRAMES(5, 6, 11, 20, 30), &under), 0);
    assert_int_equal(under, 2);
    assert_int_equal(sw_event_loop_shared_depth(FRAMES(10, 20, 30), FRAMES(5, 21, 30), &under), 1);
    assert_int_equal(sw_event_loop_shared_depth(FRAMES(10, 20, 30), FRAMES(11, 20), &under), 0);
    assert_true(sw_event_loop_shared_depth(FRAMES(10, 20, 30), FRAMES(11, 20, 31), &under) == SW_LOOP_LEFT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_away_counts_from_the_first_look_until_the_next_poll),
        cmocka_unit_test(an_idle_loop_and_a_few_polls_are_never_away),
        cmocka_unit_test(a_stop_of_the_process_does_not_count),
        cmocka_unit_test(finds_the_innermost_function_that_still_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
