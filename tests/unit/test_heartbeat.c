#include "analyzers/detect/heartbeat.h"
#include "tests/support/unit.h"

static uint64_t look(struct sw_silence *silence, uint64_t time, uint64_t beat, uint64_t stopped)
{
    return sw_silence_look(silence, (struct sw_beat_look){time, beat, stopped}, 100);
}

TEST(silence_runs_from_the_last_beat)
{
    struct sw_silence silence = {.last.time_ns = 1000};
    assert_int_equal(look(&silence, 1100, 0, 0), 0);
    assert_int_equal(look(&silence, 1200, 1170, 0), 30);
    assert_int_equal(look(&silence, 1300, 1170, 0), 130);
    assert_int_equal(look(&silence, 1350, 1351, 0), 0);
    assert_int_equal(look(&silence, 1450, 0, 0), 0);
}

TEST(a_stop_is_excused_whether_or_not_it_was_measured)
{
    struct sw_silence silence = {.last.time_ns = 1000};
    assert_int_equal(look(&silence, 1100, 1090, 0), 10);
    assert_int_equal(look(&silence, 6120, 1090, 5000), 30);
    assert_int_equal(look(&silence, 9000, 1090, 5000), 130);
    assert_int_equal(look(&silence, 9900, 9010, 5850), 40);
}

TEST(never_exceeds_the_time_that_the_process_ran)
{
    unsigned seed = 1;
    struct sw_silence silence = {.last.time_ns = 1};
    for (uint64_t step = 0, time = 1, beat = 1, stopped = 0, ran = 0; step < 100000; step++) {
        uint64_t run = pick(&seed, 100), stop = pick(&seed, 10) ? 0 : pick(&seed, 10000);
        if (!pick(&seed, 5)) {
            beat = time + 1;
            ran = 0;
        }
        time += run + stop + 1;
        stopped += stop;
        ran += run + 1;
        assert_in_range(look(&silence, time, beat, stopped), ran - 1, ran);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(silence_runs_from_the_last_beat),
                                       cmocka_unit_test(a_stop_is_excused_whether_or_not_it_was_measured),
                                       cmocka_unit_test(never_exceeds_the_time_that_the_process_ran)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
