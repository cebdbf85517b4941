/* The encoding of meters and their estimates, against plain lists of durations. */
#include <math.h>

#include "agent/abi/meters.h"
#include "tests/support/unit.h"

#define MAX_SPANS 300

static uint64_t pick_duration(unsigned *seed, unsigned max_bits)
{
    return ((uint64_t)rand_r(seed) << 31 | (uint64_t)rand_r(seed)) >> (62 - pick(seed, max_bits + 1));
}

static void add(struct sw_meter_value *value, uint64_t ns)
{
    value->count++;
    value->total_ns += ns;
    value->worst_ns = ns > value->worst_ns ? ns : value->worst_ns;
    value->buckets[sw_span_bucket(ns)]++;
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

TEST(buckets_cover_every_duration_once)
{
    for (uint32_t i = 1; i < SW_SPAN_BUCKETS; i++) {
        assert_int_equal(sw_span_bucket(sw_span_bucket_floor(i)), i);
        assert_int_equal(sw_span_bucket(sw_span_bucket_floor(i) - 1), i - 1);
    }
    assert_int_equal(sw_span_bucket(0), 0);
    assert_int_equal(sw_span_bucket(UINT64_MAX), SW_SPAN_BUCKETS - 1);
}

TEST(estimates_over_an_interval_are_within_a_quarter)
{
    for (unsigned round = 0, seed = 1; round < 500; round++) {
        struct sw_meter_value before = {0}, now, between;
        for (uint32_t i = pick(&seed, 20); i > 0; i--)
            add(&before, pick_duration(&seed, 44));
        now = before;
        uint64_t spans[MAX_SPANS];
        size_t count = 1 + pick(&seed, round % 2 ? 3 : MAX_SPANS);
        for (size_t i = 0; i < count; i++)
            add(&now, spans[i] = pick_duration(&seed, 1 + round % 44));
        qsort(spans, count, sizeof *spans, ascending);
        sw_meter_since(&before, &now, &between);
        assert_int_equal(between.count, count);
        assert_in_range(between.worst_ns, spans[count - 1], spans[count - 1] + spans[count - 1] / 4);
        for (size_t i = 0; i < SW_SPAN_QUANTILES; i++) {
            double truth = (double)spans[(size_t)ceil(sw_span_quantiles[i].share * (double)count) - 1];
            assert_true(fabs(sw_span_quantile(&between, sw_span_quantiles[i].share) - truth) <= truth / 4);
        }
    }
}

TEST(entries_survive_the_trip_and_damage_stays_in_bounds)
{
    for (unsigned round = 0, seed = 2; round < 3000; round++) {
        enum sw_meter_type type = round % SW_METER_TYPE_COUNT, read_type;
        struct sw_meter_value value = {0}, read;
        if (type == SW_METER_COUNTER)
            value.count = pick_duration(&seed, 62);
        if (type == SW_METER_GAUGE)
            value.level = ldexp((double)pick(&seed, 2000) - 1000, (int)pick(&seed, 200) - 100);
        for (uint32_t i = type == SW_METER_SPAN ? pick(&seed, MAX_SPANS) : 0; i > 0; i--)
            add(&value, pick_duration(&seed, 50));
        uint8_t entry[SW_METER_ENTRY_MAX];
        size_t size = sw_meter_put(entry, type, &value);
        assert_int_equal(sw_meter_get(entry, size, &read_type, &read), size);
        assert_true(read_type == type && read.level == value.level && read.count == value.count &&
                    read.total_ns == value.total_ns && read.worst_ns == value.worst_ns);
        assert_memory_equal(read.buckets, value.buckets, sizeof value.buckets);
        assert_int_equal(sw_meter_get(entry, pick(&seed, size), &read_type, &read), 0);
        entry[pick(&seed, size)] = (uint8_t)pick(&seed, 256);
        assert_in_range(sw_meter_get(entry, size, &read_type, &read), 0, size);
    }
}

TEST(what_a_newer_writer_adds_is_skipped)
{
    enum sw_meter_type type;
    struct sw_meter_value value;
    assert_int_equal(sw_meter_get((uint8_t[]){3, SW_METER_COUNTER, 42, 9}, 4, &type, &value), 4);
    assert_int_equal(value.count, 42);
    assert_int_equal(sw_meter_get((uint8_t[]){2, 77, 1}, 3, &type, &value), 3);
    assert_int_equal(type, SW_METER_TYPE_COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_cover_every_duration_once),
        cmocka_unit_test(estimates_over_an_interval_are_within_a_quarter),
        cmocka_unit_test(entries_survive_the_trip_and_damage_stays_in_bounds),
        cmocka_unit_test(what_a_newer_writer_adds_is_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
