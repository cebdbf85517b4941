/* What the page keeps when a run is too large to show whole. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "analyzers/page/parts.h"
#include "analyzers/page/stacks.h"

#define SECOND 1000000000ULL

static double number_at(const json_t *object, const char *key, size_t index)
{
    return json_number_value(json_array_get(json_object_get(object, key), index));
}

static size_t length_of(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

static void add_random_stack(struct sw_page_stacks *stacks, unsigned *seed, double value)
{
    struct sw_page_row row = {.time_ms = rand_r(seed) % 10};
    for (int depth = 1 + rand_r(seed) % 12; depth > 0; depth--) {
        char name[] = {(char)('a' + rand_r(seed) % 6), '\0'};
        row.node = sw_page_node(stacks, row.node, name, SW_FRAME_KIND_PROGRAM);
    }
    sw_page_weigh(&stacks->rows, row, value);
}

static void thinned_stacks_keep_their_total_and_stay_a_tree(void **state)
{
    (void)state;
    for (unsigned first_seed = 1; first_seed <= 20; first_seed++) {
        unsigned seed = first_seed;
        size_t most = 10 * (size_t)first_seed;
        struct sw_page_stacks stacks = {0};
        double total = 0;
        for (int i = 0; i < 2000; i++) {
            double value = 1 + rand_r(&seed) % 3;
            add_random_stack(&stacks, &seed, value);
            total += value;
        }
        json_t *profile = sw_page_stacks_finish(&stacks, most);
        const json_t *tree = json_object_get(profile, "stacks");
        assert_true(json_is_true(json_object_get(profile, "thinned")));
        assert_in_range(length_of(tree, "parent"), most, 2 * most);
        for (size_t node = 1; node < length_of(tree, "parent"); node++)
            assert_true(number_at(tree, "parent", node) < (double)node);
        for (size_t row = 0; row < length_of(profile, "value"); row++)
            total -= number_at(profile, "value", row);
        assert_true(total == 0);
        json_decref(profile);
    }
}

static void a_busy_second_shows_in_a_thinned_day(void **state)
{
    (void)state;
    struct sw_recording recording = {.process.head.interval_ns = SECOND};
    for (uint64_t second = 1; second <= 86400; second++) {
        struct sw_tick *tick = SW_PUSH(&recording.ticks);
        tick->time_ns = recording.last_ns = second * SECOND;
        tick->values[SW_COUNTER_CPU_NS] = second > 43210 ? SECOND : 0;
    }
    json_t *process = json_object();
    sw_page_add_series(process, &recording, 720);
    assert_int_equal(length_of(process, "timeMs"), 720);
    assert_int_equal(length_of(process, "series"), 1);
    const json_t *cpu = json_array_get(json_object_get(process, "series"), 0);
    for (size_t point = 0; point < 720; point++)
        assert_int_equal(number_at(cpu, "values", point), point == 43210 / 120 ? SECOND : 0);
    json_decref(process);
    free(recording.ticks.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thinned_stacks_keep_their_total_and_stay_a_tree),
        cmocka_unit_test(a_busy_second_shows_in_a_thinned_day),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
