#include "tests/support/unit.h"

#include "agent/abi/records.h"
#include "agent/core/stacks/stacks.h"

#define DEPTH 40U

static uint64_t frames[DEPTH];

static uint32_t intern_variant(uint64_t innermost, uint64_t outermost)
{
    frames[0] = innermost;
    frames[DEPTH - 1] = outermost;
    return sw_stack_intern(frames, DEPTH, 0);
}

static int create(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < DEPTH; i++)
        frames[i] = SW_FRAME(1, 0x1000 + i);
    return !sw_stacks_create(false);
}

TEST(a_stack_is_kept_once)
{
    uint32_t id = intern_variant(1, 2);
    assert_int_not_equal(id, 0);
    assert_int_equal(intern_variant(1, 2), id);
    assert_int_not_equal(sw_stack_intern(frames, DEPTH, SW_STACK_CUT), id);
    assert_int_not_equal(sw_stack_intern(frames, DEPTH - 1, 0), id);
    assert_int_not_equal(intern_variant(2, 1), id);
    assert_int_equal(sw_stack_at(sw_stack_intern(frames, 0, 0))->count, 0);
}

TEST(a_ticket_settles_to_its_own_stack_or_to_none)
{
    uint32_t ticket = sw_stack_new_ticket();
    assert_int_equal(sw_stack_settled(ticket), 0);
    sw_stack_redeem(ticket, 77);
    assert_int_equal(sw_stack_settled(ticket), 77);
    assert_int_equal(sw_stack_settled(78), 78);
    for (int i = 0; i < 100000; i++)
        sw_stack_redeem(sw_stack_new_ticket(), 99);
    assert_int_equal(sw_stack_settled(ticket), 0);
}

TEST(stacks_get_shorter_as_the_table_fills_and_say_so)
{
    uint32_t early = intern_variant(1, 2), depth = DEPTH, shortenings = 0, id;
    uint64_t number = 100;
    for (; (id = intern_variant(number, 0)); number++) {
        const struct sw_interned_stack *stack = sw_stack_at(id);
        assert_in_range(stack->count, 1, depth);
        shortenings += stack->count < depth;
        depth = stack->count;
        assert_memory_equal(stack->frames, frames, depth * sizeof *frames);
        assert_int_equal(stack->flags, depth < DEPTH ? SW_STACK_CUT : 0);
        assert_false(id & SW_STACK_TICKET);
    }
    assert_true(shortenings >= 2);
    assert_int_equal(intern_variant(1, 2), early);
    assert_memory_equal(sw_stack_at(early)->frames, frames, sizeof frames);
    /* Even now, a stack that differs only in its outer frames has a place. */
    assert_int_not_equal(intern_variant(number - 1, 12345), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_is_kept_once),
        cmocka_unit_test(a_ticket_settles_to_its_own_stack_or_to_none),
        cmocka_unit_test(stacks_get_shorter_as_the_table_fills_and_say_so),
    };
    return cmocka_run_group_tests(tests, create, NULL);
}
