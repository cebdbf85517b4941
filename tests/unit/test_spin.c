#include "tests/support/unit.h"

#include "analyzers/detect/spin.h"

#define WEIGHT_NS 50000000ULL
#define STATE(i) (((i) + 1) * 0x9e3779b97f4a7c15ULL)

/* A window in which one sample in `every` follows a call with this result. */
static struct sw_spin_window calling(uint64_t every, int64_t result, bool same_state)
{
    struct sw_spin spin = {0};
    for (uint64_t i = 0;; i++)
        if (sw_spin_add(&spin, &(struct sw_spin_sample){WEIGHT_NS, STATE(same_state ? 0 : i),
                                                        every && i % every == 0, result}))
            return spin.last;
}

static bool stands_still(struct sw_spin_window window)
{
    return sw_spin_stands_still(&window);
}

static bool keeps_failing(struct sw_spin_window window)
{
    return sw_spin_keeps_failing(&window);
}

TEST(only_a_state_that_recurs_without_moving_data_stands_still)
{
    assert_true(stands_still(calling(0, 0, true)));
    assert_true(stands_still(calling(1, 0, true)));
    assert_false(stands_still(calling(0, 0, false)));
    assert_false(stands_still(calling(1, 4096, true)));
}

TEST(probing_must_take_more_of_the_time_than_a_grave_error)
{
    assert_true(keeps_failing(calling(2, -ENOENT, false)));
    assert_false(keeps_failing(calling(8, -ENOENT, false)));
    assert_true(keeps_failing(calling(8, -EBADF, false)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_state_that_recurs_without_moving_data_stands_still),
        cmocka_unit_test(probing_must_take_more_of_the_time_than_a_grave_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
