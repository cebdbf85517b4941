#include "analyzers/detect/budget.h"
#include "tests/support/unit.h"

#define SECOND 1000000000ULL
#define MILLISECOND 1000000ULL

/* Seconds in which the samplers would cost so much at their set gaps. Returns the cost of the last. */
static uint64_t live(struct sw_budget *budget, int seconds, uint64_t program_ns, uint64_t heap_ns,
                     uint64_t cpu_ns)
{
    struct sw_spending spending = {.wall_ns = SECOND, .program_ns = program_ns};
    while (seconds--) {
        spending.cost_ns[SW_SAMPLER_HEAP] = heap_ns >> budget->doublings[SW_SAMPLER_HEAP];
        spending.cost_ns[SW_SAMPLER_CPU] = cpu_ns >> budget->doublings[SW_SAMPLER_CPU];
        sw_budget_decide(budget, &spending, 0.01);
    }
    return spending.cost_ns[SW_SAMPLER_HEAP] + spending.cost_ns[SW_SAMPLER_CPU];
}

static void widens_the_costly_sampler_and_narrows_it_again(void **state)
{
    (void)state;
    struct sw_budget budget = {0};
    live(&budget, 2, SECOND, 100 * MILLISECOND, MILLISECOND);
    for (int second = 0; second < 10; second++) {
        assert_in_range(live(&budget, 1, SECOND, 100 * MILLISECOND, MILLISECOND), 0, 10 * MILLISECOND);
        assert_int_equal(budget.doublings[SW_SAMPLER_HEAP], 4);
        assert_int_equal(budget.doublings[SW_SAMPLER_CPU], 0);
    }
    live(&budget, 2, SECOND, MILLISECOND, MILLISECOND);
    assert_int_equal(budget.doublings[SW_SAMPLER_HEAP], 0);
}

static void one_costly_second_and_an_idle_program_change_nothing(void **state)
{
    (void)state;
    struct sw_budget budget = {0};
    live(&budget, 1, SECOND, SECOND, 0);
    assert_int_equal(budget.doublings[SW_SAMPLER_HEAP], 0);
    live(&budget, 5, MILLISECOND, MILLISECOND / 2, 0);
    assert_int_equal(budget.doublings[SW_SAMPLER_HEAP], 0);
}

static void widening_is_bounded(void **state)
{
    (void)state;
    struct sw_budget budget = {0};
    live(&budget, 9, SECOND, 0, 1000 * SECOND);
    assert_int_equal(budget.doublings[SW_SAMPLER_CPU], SW_MAX_DOUBLINGS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(widens_the_costly_sampler_and_narrows_it_again),
        cmocka_unit_test(one_costly_second_and_an_idle_program_change_nothing),
        cmocka_unit_test(widening_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
