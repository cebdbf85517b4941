#include "tests/support/unit.h"

#include "agent/core/base/ordered_queue.h"

#define SLOTS 4U

static void a_full_queue_refuses_until_a_slot_is_taken(void **state)
{
    (void)state;
    struct sw_ordered_queue queue = {0};
    uint64_t position;
    for (uint64_t expected = 0; expected < SLOTS; expected++) {
        assert_true(sw_ordered_claim(&queue, SLOTS, &position));
        assert_int_equal(position, expected);
    }
    assert_false(sw_ordered_claim(&queue, SLOTS, &position));
    queue.taken = 1;
    assert_false(sw_ordered_claim(&queue, SLOTS - 1, &position));
    assert_true(sw_ordered_claim(&queue, SLOTS, &position));
    assert_int_equal(position, SLOTS);
}

static void a_stamp_counts_for_one_position_only(void **state)
{
    (void)state;
    _Atomic uint64_t stamp = 0;
    assert_false(sw_ordered_is_published(&stamp, 0));
    sw_ordered_publish(&stamp, 0);
    assert_true(sw_ordered_is_published(&stamp, 0));
    assert_false(sw_ordered_is_published(&stamp, SLOTS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_queue_refuses_until_a_slot_is_taken),
        cmocka_unit_test(a_stamp_counts_for_one_position_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
