/* A remembered stack is given back only while all that its walk read is unchanged. */
#include "tests/support/unit.h"

#include "agent/core/stacks/recent_stacks.h"

#define DEPTH 9U

static struct sw_thread thread = {.stack_high = 4096};
static uint64_t stack[DEPTH];

static void remember(struct sw_caller caller, unsigned depth, uint32_t id, bool uses_frame_pointer)
{
    struct sw_walk_basis *basis = sw_recent_stacks_prepare(&thread);
    assert_non_null(basis);
    basis->uses_frame_pointer = uses_frame_pointer;
    for (; basis->count < depth; basis->count++)
        basis->words[basis->count] = (struct sw_stack_word){&stack[basis->count], stack[basis->count]};
    sw_recent_stacks_keep(&thread, &caller, id);
}

TEST(every_word_counts)
{
    for (unsigned depth = 0; depth < DEPTH; depth++) {
        struct sw_caller caller = {.pc = 100 + depth, .sp = 8};
        remember(caller, depth, 5, false);
        for (unsigned word = 0; word < DEPTH; word++) {
            stack[word]++;
            assert_int_equal(sw_recent_stacks_find(&thread, &caller), word < depth ? 0 : 5);
            stack[word]--;
        }
    }
}

TEST(the_frame_pointer_counts_if_it_was_used)
{
    remember((struct sw_caller){.pc = 1, .bp = 1}, 2, 5, false);
    remember((struct sw_caller){.pc = 2, .bp = 1}, 2, 6, true);
    assert_int_equal(sw_recent_stacks_find(&thread, &(struct sw_caller){.pc = 1, .bp = 2}), 5);
    assert_int_equal(sw_recent_stacks_find(&thread, &(struct sw_caller){.pc = 2, .bp = 2}), 0);
    assert_int_equal(sw_recent_stacks_find(&thread, &(struct sw_caller){.pc = 2, .bp = 1}), 6);
}

TEST(an_unload_or_another_stack_voids_all)
{
    struct sw_caller caller = {.pc = 3};
    remember(caller, 2, 5, false);
    sw_unloads++;
    assert_int_equal(sw_recent_stacks_find(&thread, &caller), 0);
    remember(caller, 2, 5, false);
    thread.stack_high++;
    assert_int_equal(sw_recent_stacks_find(&thread, &caller), 0);
}

/* Enough to fill every set, and the room several times. */
TEST(no_history_gives_a_wrong_id)
{
    unsigned seed = 1, hits = 0;
    for (int i = 0; i < 100000; i++) {
        struct sw_caller caller = {.pc = 1000 + pick(&seed, 300), .sp = 16};
        stack[0] = pick(&seed, 16);
        uint32_t id = (uint32_t)(caller.pc * 16 + stack[0]), found = sw_recent_stacks_find(&thread, &caller);
        hits += found != 0;
        if (!found)
            remember(caller, 1 + pick(&seed, DEPTH), id, false);
        assert_int_equal(found ? found : sw_recent_stacks_find(&thread, &caller), id);
    }
    assert_in_range(hits, 5000, 90000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_word_counts),
        cmocka_unit_test(the_frame_pointer_counts_if_it_was_used),
        cmocka_unit_test(an_unload_or_another_stack_voids_all),
        cmocka_unit_test(no_history_gives_a_wrong_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
