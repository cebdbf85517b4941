/* schedule: sleeps */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/abi/incidents.h"
#include "analyzers/read/ring_reader.h"

/* From an agent that knew two counters. Four slots were published, so the newest has wrapped to the front. */
static const struct image {
    struct sw_ring header;
    uint64_t slots[3][3];
} sample = {
    {.magic = SW_RING_MAGIC,
     .format = SW_RING_FORMAT,
     .slots_offset = sizeof(struct sw_ring),
     .slot_count = 3,
     .counter_count = 2,
     .pid = 7,
     .published = 4,
     .rule_count = 1,
     .rules = {{.kind = SW_INCIDENT_LEAK, .state = SW_RULE_STATE_CALM, .threshold = 5}}},
    {{4000000000, 900, 40}, {1000000000, 100, 20}, {2000000000, 300, 30}},
};

static int read_image(const struct image *image, size_t size, struct sw_ring_view *view)
{
    int file = memfd_create("ring", 0);
    assert_int_equal(write(file, image, size), size);
    int result = sw_ring_read(file, view);
    close(file);
    return result;
}

static void the_newest_slots_give_values_and_rates(void **state)
{
    (void)state;
    struct sw_ring_view view;
    assert_int_equal(read_image(&sample, sizeof sample, &view), 0);
    assert_int_equal(view.latest.counters[0], 900);
    assert_int_equal(view.latest.counters[2], 0);
    assert_true(sw_ring_rate(&view, 0) == 300);
    assert_int_equal(view.header.rule_count, 1);
}

static void each_fault_has_its_own_answer(void **state)
{
    (void)state;
    struct sw_ring_view view;
    struct image image = sample;
    assert_int_equal(read_image(&image, sizeof image - 1, &view), -EBADMSG);
    image.header.version = 1;
    assert_int_equal(read_image(&image, sizeof image, &view), -EAGAIN);
    image.header.slot_count = 0;
    assert_int_equal(read_image(&image, sizeof image, &view), -EBADMSG);
    image.header.format++;
    assert_int_equal(read_image(&image, sizeof image, &view), -EPROTONOSUPPORT);
    image.header.magic = 0;
    assert_int_equal(read_image(&image, sizeof image, &view), -ENODATA);
}

static void a_damaged_ring_is_refused_or_made_safe(void **state)
{
    (void)state;
    unsigned accepted = 0;
    for (size_t offset = 0; offset < sizeof sample; offset += 2) {
        struct image image = sample;
        struct sw_ring_view view;
        memset(image.header.program, 'x', sizeof image.header.program);
        memset((char *)&image + offset, 0xff, 2);
        if (read_image(&image, sizeof image, &view) != 0)
            continue;
        accepted++;
        assert_non_null(memchr(view.header.program, 0, sizeof view.header.program));
        assert_true(sw_ring_rate(&view, 0) >= 0);
        for (uint32_t i = 0; i < view.header.rule_count; i++) {
            const struct sw_ring_rule *rule = &view.header.rules[i];
            assert_true(rule->kind < SW_INCIDENT_COUNT && rule->state <= SW_RULE_STATE_COOLDOWN &&
                        rule->unit <= SW_UNIT_NS && isfinite(rule->threshold));
        }
    }
    assert_in_range(accepted, 1000, sizeof sample / 2 - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_newest_slots_give_values_and_rates),
        cmocka_unit_test(each_fault_has_its_own_answer),
        cmocka_unit_test(a_damaged_ring_is_refused_or_made_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
