#include "tests/support/unit.h"

#include "analyzers/detect/cause.h"

enum { MAIN = 1, PARSE, RENDER, COPY, MANY };

static void add(struct sw_cause *cause, double weight, uint64_t middle, uint64_t leaf)
{
    sw_cause_add_sample(cause, weight);
    sw_cause_add_key(cause, leaf);
    sw_cause_add_key(cause, middle);
    sw_cause_add_key(cause, MAIN);
}

static uint64_t new_key(const struct sw_cause *seen, const struct sw_cause *known, double value)
{
    return sw_cause_new_key(seen, &known, 1, sw_cause_telling_share(value, 80), 0);
}

TEST(another_caller_of_the_same_leaf_is_new)
{
    struct sw_cause known = {0}, seen = {0};
    add(&known, 100, PARSE, COPY);
    add(&seen, 100, RENDER, COPY);
    assert_int_equal(new_key(&known, &known, 100), 0);
    assert_int_equal(new_key(&seen, &known, 100), RENDER);
    assert_true(sw_cause_is_gone(&known, 0, &seen));
}

TEST(a_cause_beside_the_first_is_new_if_it_would_trip_the_rule)
{
    struct sw_cause known = {0}, seen = {0};
    add(&known, 100, PARSE, COPY);
    add(&seen, 50, PARSE, COPY);
    add(&seen, 50, RENDER, COPY);
    assert_int_equal(new_key(&seen, &known, 200), RENDER);
    assert_int_equal(new_key(&seen, &known, 90), 0);
    assert_false(sw_cause_is_gone(&known, 0, &seen));
    assert_true(sw_cause_is_gone(&seen, RENDER, &known));
}

TEST(a_shift_among_known_functions_is_not_new)
{
    struct sw_cause known = {0}, seen = {0};
    add(&known, 75, PARSE, COPY);
    add(&known, 25, RENDER, COPY);
    add(&seen, 100, RENDER, COPY);
    assert_int_equal(new_key(&seen, &known, 100), 0);
}

TEST(heavy_keys_outlast_any_number_of_light_ones)
{
    struct sw_cause known = {0}, seen = {0};
    for (uint64_t i = 0; i < 10000; i++) {
        add(&known, 1, PARSE, MANY + i);
        add(&seen, 1, PARSE, MANY + 10000 + i);
    }
    assert_true(sw_cause_share(&known, PARSE) > 0.99);
    assert_int_equal(new_key(&seen, &known, 1000), 0);
}

TEST(recursion_counts_once)
{
    struct sw_cause cause = {0};
    add(&cause, 1, PARSE, PARSE);
    assert_true(sw_cause_share(&cause, PARSE) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_caller_of_the_same_leaf_is_new),
        cmocka_unit_test(a_cause_beside_the_first_is_new_if_it_would_trip_the_rule),
        cmocka_unit_test(a_shift_among_known_functions_is_not_new),
        cmocka_unit_test(heavy_keys_outlast_any_number_of_light_ones),
        cmocka_unit_test(recursion_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
