#include "analyzers/detect/pauses.h"
#include "tests/support/unit.h"

static void add(struct sw_pause_ledger *ledger, uint32_t cause, uint64_t start, uint64_t span,
                uint64_t length)
{
    sw_pause_ledger_add(ledger, &(struct sw_pause_row){start, span, length, 1, cause, 0, 0, ""});
}

static void overlaps_count_once(void **state)
{
    (void)state;
    struct sw_pause_ledger ledger = {0};
    add(&ledger, SW_PAUSE_STOP, 256, 256, 256);
    add(&ledger, SW_PAUSE_JVM_GC, 0, 1024, 1024);
    assert_int_equal(ledger.total_ns, 1024);
    assert_int_equal(ledger.by_cause.causes[SW_PAUSE_JVM_GC].ns, 1024);
    add(&ledger, SW_PAUSE_AGENT, 2048, 128, 128);
    add(&ledger, SW_PAUSE_AGENT, 2112, 128, 128);
    assert_int_equal(ledger.by_cause.causes[SW_PAUSE_AGENT].ns, 192);
    add(&ledger, SW_PAUSE_THROTTLED, 4096, 1024, 512);
    add(&ledger, SW_PAUSE_CPU_WAIT, 4096, 1024, 256);
    assert_int_equal(ledger.total_ns, 1024 + 192 + 768);
}

static void throttling_is_wall_time(void **state)
{
    (void)state;
    struct sw_throttling one_cpu = {10, 800, 20, 100}, four_cpus = {10, 3000, 100, 100};
    assert_int_equal(sw_throttled_ns(&one_cpu, 200), 800);
    assert_int_equal(sw_throttled_ns(&four_cpus, 1000), 750);
    assert_int_equal(sw_throttled_ns(&four_cpus, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(overlaps_count_once),
                                       cmocka_unit_test(throttling_is_wall_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
