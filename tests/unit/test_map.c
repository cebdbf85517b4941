#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "analyzers/base/map.h"
#include "analyzers/read/elf/ranges.h"

static void map_agrees_with_an_array(void **state)
{
    (void)state;
    static uint64_t expected[4096];
    struct sw_map map = {0};
    unsigned seed = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t key = (uint64_t)rand_r(&seed) % SW_COUNT_OF(expected);
        assert_int_equal(sw_map_get(&map, key << 48), expected[key]);
        *sw_map_at(&map, key << 48) += (uint64_t)i;
        expected[key] += (uint64_t)i;
    }
    sw_map_free(&map);
}

static void interner_numbers_keys_in_order_of_arrival(void **state)
{
    (void)state;
    static const char zeros[100];
    struct sw_interner interner = {0};
    for (int round = 0; round < 2; round++)
        for (size_t size = 0; size < sizeof zeros; size++)
            assert_int_equal(sw_intern(&interner, zeros, size), size);
    assert_ptr_equal(sw_intern_text(&interner, "name"), sw_intern_text(&interner, (char[]){"name"}));
    sw_interner_free(&interner);
}

static void ranges_find_exactly_those_that_hold_an_address(void **state)
{
    (void)state;
    sw_ranges ranges = {0};
    unsigned seed = 2;
    for (uint64_t i = 0; i < 200; i++) {
        uint64_t start = (uint64_t)rand_r(&seed) % 2000;
        sw_ranges_add(&ranges, start, start + (uint64_t)rand_r(&seed) % (i % 50 ? 10 : 300), i);
    }
    sw_ranges_sort(&ranges);
    for (uint64_t address = 0; address < 2400; address++) {
        const struct sw_range *found = NULL;
        for (size_t i = ranges.count; i-- > 0;)
            if (ranges.items[i].start <= address && address < ranges.items[i].end) {
                found = sw_ranges_find(&ranges, address, found);
                assert_ptr_equal(found, &ranges.items[i]);
            }
        assert_null(sw_ranges_find(&ranges, address, found));
    }
    free(ranges.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(interner_numbers_keys_in_order_of_arrival),
        cmocka_unit_test(ranges_find_exactly_those_that_hold_an_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
