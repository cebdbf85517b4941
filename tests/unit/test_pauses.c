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

#define MS 1000000ULL

/* A pause of `each_ms` in every second from `from_s` until `to_s`. */
static enum sw_notice notice_after(struct sw_pause_share *share, uint32_t cause, uint64_t each_ms,
                                   uint64_t from_s, uint64_t to_s)
{
    struct sw_pause_row row = {
        .span_ns = each_ms * MS, .length_ns = each_ms * MS, .count = 1, .cause = cause};
    for (uint64_t second = from_s + 1; second <= to_s; second++)
        sw_pause_share_add(share, second * 1000 * MS, sw_pause_is_loss(&row, 100 * MS) ? row.length_ns : 0);
    return sw_pause_notice(share, &row);
}

static void only_long_or_frequent_pauses_are_problems(void **state)
{
    (void)state;
    static const struct {
        uint32_t cause;
        enum sw_notice expected;
        uint64_t each_ms, from_s, to_s;
    } cases[] = {{SW_PAUSE_STOP, SW_NOTICE_STOPPED, 60000, 60, 61},
                 {SW_PAUSE_FORK, SW_NOTICE_BRIEF_PAUSE, 400, 0, 1},
                 {SW_PAUSE_JVM_GC, SW_NOTICE_BRIEF_PAUSE, 150, 0, 600},
                 {SW_PAUSE_CPU_WAIT, SW_NOTICE_BRIEF_PAUSE, 300, 60, 62},
                 {SW_PAUSE_JVM_GC, SW_NOTICE_NONE, 300, 60, 70},
                 {SW_PAUSE_JVM_GC, SW_NOTICE_NONE, 1200, 60, 61},
                 {SW_PAUSE_THROTTLED, SW_NOTICE_NONE, 800, 0, 2},
                 {SW_PAUSE_MEMORY_HIGH, SW_NOTICE_NONE, 100, 60, 61}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(notice_after(&(struct sw_pause_share){0}, cases[i].cause, cases[i].each_ms,
                                      cases[i].from_s, cases[i].to_s),
                         cases[i].expected);
}

static void old_pauses_are_forgotten(void **state)
{
    (void)state;
    struct sw_pause_share share = {0};
    assert_int_equal(notice_after(&share, SW_PAUSE_THROTTLED, 800, 0, 20), SW_NOTICE_NONE);
    assert_int_equal(notice_after(&share, SW_PAUSE_FORK, 150, 3600, 3601), SW_NOTICE_BRIEF_PAUSE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(overlaps_count_once),
                                       cmocka_unit_test(throttling_is_wall_time),
                                       cmocka_unit_test(only_long_or_frequent_pauses_are_problems),
                                       cmocka_unit_test(old_pauses_are_forgotten)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
