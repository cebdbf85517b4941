#include "tests/support/unit.h"

#include "analyzers/detect/workload.h"

typedef struct sw_workload_interval second;

static const second idle = {.effort = {.cpu = 0.002, .calls = 30, .polls = 10, .read_bytes = 3000}};
static const second computing = {.effort = {.cpu = 1}};
static const second serving = {.effort = {.cpu = 0.2, .calls = 100, .polls = 50, .read_bytes = 10000}};

static void live(struct sw_workload *workload, int seconds, second each)
{
    each.seconds = 1;
    while (seconds--)
        sw_workload_add(workload, &each);
}

static enum sw_workload_verdict after(int seconds, second first, second then)
{
    struct sw_workload workload = {0};
    live(&workload, seconds, first);
    live(&workload, 3, then);
    return sw_workload_judge(&workload, then.effort.lock_wait > 0);
}

TEST(a_slow_start_is_no_calm_but_a_rest_is)
{
    assert_int_equal(after(0, idle, computing), SW_WORKLOAD_BATCH);
    assert_int_equal(after(1, idle, computing), SW_WORKLOAD_BATCH);
    assert_int_equal(after(2, idle, computing), SW_WORKLOAD_CHANGED);
}

TEST(a_gap_between_phases_is_no_calm_unless_it_is_long)
{
    struct sw_workload workload = {0};
    live(&workload, 30, computing);
    live(&workload, 3, idle);
    live(&workload, 3, computing);
    assert_int_equal(sw_workload_judge(&workload, false), SW_WORKLOAD_BATCH);
    live(&workload, 5, idle);
    live(&workload, 3, computing);
    assert_int_equal(sw_workload_judge(&workload, false), SW_WORKLOAD_CHANGED);
}

TEST(waiting_for_a_cpu_a_child_or_a_pipeline_is_no_calm)
{
    second starved = {.effort = {.cpu = 0.1, .queued = 0.9}};
    second fed = {.effort = {.cpu = 0.1, .read_bytes = 1e6}, .awaits_stream = true};
    assert_int_equal(after(20, starved, computing), SW_WORKLOAD_BATCH);
    assert_int_equal(after(20, (second){.awaits_job = true}, computing), SW_WORKLOAD_BATCH);
    assert_int_equal(after(20, fed, computing), SW_WORKLOAD_BATCH);
}

TEST(answering_requests_on_standard_input_is_a_calm)
{
    second answering = {.effort = {.read_bytes = 100, .write_bytes = 100}, .awaits_stream = true};
    assert_int_equal(after(10, answering, computing), SW_WORKLOAD_CHANGED);
}

TEST(load_brings_work_in_proportion_and_a_fault_does_not)
{
    second brisk = {.effort = {.cpu = 1, .calls = 90000, .polls = 9000, .read_bytes = 2e6}};
    second fivefold = {.effort = {.cpu = 1, .calls = 450, .polls = 200, .read_bytes = 45000}};
    second dear = {.effort = {.cpu = 1, .calls = 150, .polls = 75, .read_bytes = 15000}};
    second logging = {.effort = {.cpu = 1, .calls = 90000, .read_bytes = 3000, .write_bytes = 9e6}};
    assert_int_equal(after(6, idle, brisk), SW_WORKLOAD_LOADED);
    assert_int_equal(after(6, serving, fivefold), SW_WORKLOAD_LOADED);
    assert_int_equal(after(6, idle, dear), SW_WORKLOAD_CHANGED);
    assert_int_equal(after(6, serving, dear), SW_WORKLOAD_CHANGED);
    assert_int_equal(after(6, idle, logging), SW_WORKLOAD_CHANGED);
}

TEST(polling_without_data_is_a_spin_even_from_the_start)
{
    assert_int_equal(after(0, idle, (second){.effort = {.cpu = 1, .polls = 8e5}}), SW_WORKLOAD_SPINS);
}

TEST(threads_that_mostly_wait_do_not_work_flat_out)
{
    assert_int_equal(after(0, idle, (second){.effort = {.cpu = 1, .lock_wait = 7}, .strained = true}),
                     SW_WORKLOAD_JAMMED);
    assert_int_equal(after(0, idle, (second){.effort = {.cpu = 2, .lock_wait = 1}, .strained = true}),
                     SW_WORKLOAD_BATCH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_start_is_no_calm_but_a_rest_is),
        cmocka_unit_test(a_gap_between_phases_is_no_calm_unless_it_is_long),
        cmocka_unit_test(waiting_for_a_cpu_a_child_or_a_pipeline_is_no_calm),
        cmocka_unit_test(answering_requests_on_standard_input_is_a_calm),
        cmocka_unit_test(load_brings_work_in_proportion_and_a_fault_does_not),
        cmocka_unit_test(polling_without_data_is_a_spin_even_from_the_start),
        cmocka_unit_test(threads_that_mostly_wait_do_not_work_flat_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
