#include "tests/support/unit.h"

#include <sys/mman.h>

#include "agent/abi/records.h"
#include "agent/core/stacks/walk.h"

#define STACK 0x7000000U
#define WORDS 1024U

static uint64_t words[WORDS], frames[SW_STACK_MAX_FRAMES + 1];
static struct sw_registers registers;

static struct sw_walk begin(uint64_t pc, size_t size)
{
    registers =
        (struct sw_registers){.pc = pc, .value[SW_REG_SP] = STACK, .known = 1U << SW_REG_SP, .in_call = 1};
    return (struct sw_walk){
        .registers = &registers, .window = {STACK, size, (const char *)words}, .frames = frames};
}

/* A function whose frame is this many words, the last of them its return address. */
static struct sw_unwind_rule plain(uint64_t pc, int size, uint8_t flags)
{
    return (struct sw_unwind_rule){.frame = pc,
                                   .cfa_base = SW_REG_SP,
                                   .cfa_offset = 8 * size,
                                   .pc_base = SW_BASE_CFA,
                                   .pc_offset = -8,
                                   .bp_base = SW_BASE_UNCHANGED,
                                   .bx_base = SW_BASE_UNCHANGED,
                                   .flags = flags};
}

static void learn(struct sw_unwind_rule rule)
{
    sw_unwind_rules_add(&(struct sw_registers){.pc = rule.frame, .in_call = 1}, &rule);
}

static void assert_walk(struct sw_walk *walk, enum sw_walk_outcome outcome, uint32_t count)
{
    assert_int_equal(sw_walk(walk), outcome);
    assert_int_equal(walk->count, count);
}

TEST(a_walk_goes_on_when_it_is_given_what_it_lacked)
{
    learn(plain(0x100, 2, SW_UNWIND_HIDDEN));
    learn(plain(0x110, 3, 0));
    words[1] = 0x110;
    words[4] = 0x120;
    struct sw_walk walk = begin(0x100, 5 * 8 - 1);
    assert_walk(&walk, SW_WALK_NEEDS_MEMORY, 0);
    walk.window.size++;
    assert_walk(&walk, SW_WALK_NEEDS_RULE, 1);
    learn(plain(0x120, 0, SW_UNWIND_OUTERMOST));
    assert_walk(&walk, SW_WALK_WHOLE, 2);
    assert_memory_equal(frames, ((uint64_t[]){0x110, 0x120}), 2 * sizeof *frames);
}

TEST(a_frame_pointer_is_restored_for_the_caller)
{
    struct sw_unwind_rule saves = plain(0x200, 2, 0), uses = plain(0x210, 2, 0);
    saves.bp_base = SW_BASE_CFA;
    saves.bp_offset = -16;
    uses.cfa_base = SW_REG_BP;
    learn(saves);
    learn(uses);
    learn(plain(0x220, 0, SW_UNWIND_OUTERMOST));
    words[0] = STACK + 50 * 8;
    words[1] = 0x210;
    words[51] = 0x220;
    struct sw_walk walk = begin(0x200, sizeof words);
    assert_walk(&walk, SW_WALK_WHOLE, 3);
    walk = begin(0x210, sizeof words);
    assert_walk(&walk, SW_WALK_NEEDS_REGISTER, 0);
}

TEST(what_cannot_be_followed_is_cut)
{
    learn(plain(0x300, 0, 0));
    learn(plain(0x310, 1, SW_UNWIND_DEAD_END));
    learn(plain(0x320, WORDS + 1, SW_UNWIND_GUESSED));
    for (uint64_t pc = 0x300; pc <= 0x320; pc += 0x10) {
        struct sw_walk walk = begin(pc, sizeof words);
        assert_walk(&walk, SW_WALK_CUT, 1);
    }
}

TEST(deep_recursion_is_cut_at_the_limit)
{
    learn(plain(0x400, 1, 0));
    for (size_t i = 0; i < WORDS; i++)
        words[i] = 0x400;
    struct sw_walk walk = begin(0x400, sizeof words);
    assert_walk(&walk, SW_WALK_CUT, SW_STACK_MAX_FRAMES);
    assert_int_equal(frames[SW_STACK_MAX_FRAMES], 0);
}

TEST(address_zero_matches_no_empty_entry)
{
    struct sw_walk walk = begin(0, sizeof words);
    assert_walk(&walk, SW_WALK_NEEDS_RULE, 0);
}

TEST(only_permanent_rules_outlive_an_unload)
{
    learn(plain(0x500, 1, SW_UNWIND_PERMANENT));
    learn(plain(0x510, 0, SW_UNWIND_OUTERMOST));
    words[0] = 0x510;
    assert_false(sw_unwind_rules_stale());
    sw_unloads++;
    assert_true(sw_unwind_rules_stale());
    struct sw_walk walk = begin(0x500, sizeof words);
    walk.distrust_unloadable = true;
    assert_walk(&walk, SW_WALK_NEEDS_RULE, 1);
    sw_unwind_rules_forget_unloaded();
    assert_false(sw_unwind_rules_stale());
    walk = begin(0x500, sizeof words);
    assert_walk(&walk, SW_WALK_NEEDS_RULE, 1);
}

static struct sw_unwind_rule any_rule(unsigned *seed)
{
    static const uint8_t bases[] = {SW_REG_SP,   SW_REG_BP,         SW_REG_BX,   SW_BASE_CFA,
                                    SW_BASE_CFA, SW_BASE_UNCHANGED, SW_BASE_LOST};
    return (struct sw_unwind_rule){
        .cfa_base = bases[pick(seed, 3)],
        .cfa_offset = (int32_t)pick(seed, 600) - 100,
        .pc_base = bases[pick(seed, 5)],
        .pc_offset = (int16_t)((int)pick(seed, 64) - 32),
        .bp_base = bases[pick(seed, 7)],
        .bp_offset = (int16_t)((int)pick(seed, 64) - 32),
        .bx_base = bases[pick(seed, 7)],
        .bx_offset = (int16_t)((int)pick(seed, 64) - 32),
        .flags = pick(seed, 4) ? 0 : (uint8_t)(1U << pick(seed, 7)),
    };
}

/* The window lies between two pages that fault. */
TEST(any_rule_stays_in_the_window_and_moves_up)
{
    char *pages = mmap(NULL, 3 * SW_PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t *page = (uint64_t *)(pages + SW_PAGE_SIZE);
    assert_int_equal(mprotect(page, SW_PAGE_SIZE, PROT_READ | PROT_WRITE), 0);
    unsigned seed = 1, moves = 0;
    for (size_t i = 0; i < SW_PAGE_SIZE / sizeof *page; i++)
        page[i] = STACK - 64 + pick(&seed, SW_PAGE_SIZE + 128);
    for (int round = 0; round < 200000; round++) {
        struct sw_walk walk = begin(1, SW_PAGE_SIZE);
        walk.window.bytes = (const char *)page;
        for (size_t i = 0; i < SW_REG_COUNT; i++)
            registers.value[i] = page[pick(&seed, SW_PAGE_SIZE / sizeof *page)];
        registers.known |= pick(&seed, 1U << SW_REG_COUNT);
        struct sw_registers before = registers;
        struct sw_unwind_rule rule = any_rule(&seed);
        enum sw_walk_outcome outcome = sw_walk_step(&walk, &rule);
        if (outcome == SW_WALK_NEEDS_RULE) {
            moves++;
            assert_true(registers.value[SW_REG_SP] > before.value[SW_REG_SP] ||
                        rule.flags & SW_UNWIND_SIGNAL);
            assert_int_equal(registers.in_call, !(rule.flags & SW_UNWIND_SIGNAL));
        } else if (outcome == SW_WALK_NEEDS_MEMORY || outcome == SW_WALK_NEEDS_REGISTER) {
            assert_memory_equal(&registers, &before, sizeof before);
            assert_int_equal(walk.count, 0);
        }
    }
    assert_true(moves > 10000);
    munmap(pages, 3 * SW_PAGE_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_goes_on_when_it_is_given_what_it_lacked),
        cmocka_unit_test(a_frame_pointer_is_restored_for_the_caller),
        cmocka_unit_test(what_cannot_be_followed_is_cut),
        cmocka_unit_test(deep_recursion_is_cut_at_the_limit),
        cmocka_unit_test(address_zero_matches_no_empty_entry),
        cmocka_unit_test(only_permanent_rules_outlive_an_unload),
        cmocka_unit_test(any_rule_stays_in_the_window_and_moves_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
