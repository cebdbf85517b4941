/* The log of mappings and the watcher's map, against a table of pages. */
#include "tests/support/unit.h"

#include "agent/watch/cpu/messages.h"
#include "agent/watch/heap/address_map.h"

#define PAGES 512U
#define BASE 0x7f0000000000ULL
#define ADDRESS(page) (BASE + (page) * (uint64_t)SW_PAGE_SIZE)

static struct page {
    uint32_t stack; /* 0 if it is not mapped */
    uint8_t flags;
} model[PAGES];

/* What the program's threads do while the watcher is in the middle of an update. */
static void (*meanwhile)(void);

void sw_messages_collect(void)
{
    void (*act)(void) = meanwhile;
    meanwhile = NULL;
    if (act)
        act();
}

static uint64_t log_change(enum sw_change_kind kind, unsigned first, unsigned count, struct page as,
                           uint64_t since)
{
    return sw_change_log(&(struct sw_change){.kind = (uint8_t)kind,
                                             .start = ADDRESS(first),
                                             .end = ADDRESS(first + count),
                                             .stack = as.stack,
                                             .flags = as.flags,
                                             .since = since});
}

static void fill(unsigned first, unsigned count, struct page as)
{
    for (unsigned page = first; page < first + count; page++)
        model[page] = as;
}

static void map(unsigned first, unsigned count, struct page as)
{
    log_change(SW_CHANGE_MAP, first, count, as, 0);
    fill(first, count, as);
}

static void unmap(unsigned first, unsigned count)
{
    log_change(SW_CHANGE_RELEASE, first, count, (struct page){0}, sw_changes_logged());
    fill(first, count, (struct page){0});
}

static void protect(unsigned first, unsigned count, struct page as)
{
    log_change(SW_CHANGE_PROTECT, first, count, as, 0);
    for (unsigned page = first; page < first + count; page++)
        if (model[page].stack && model[page].flags != as.flags)
            model[page] = as;
}

static void move(unsigned from, unsigned to, unsigned count, uint32_t stack)
{
    struct page as = model[from].stack ? (struct page){stack, model[from].flags} : (struct page){0};
    uint64_t since = log_change(SW_CHANGE_LEAVE, from, 1, (struct page){0}, 0);
    log_change(SW_CHANGE_RELEASE, from, 1, (struct page){0}, since);
    log_change(SW_CHANGE_ARRIVE, to, count, (struct page){stack, 0}, since);
    fill(from, 1, (struct page){0});
    fill(to, count, as);
}

static void change_something(unsigned *seed)
{
    unsigned count = 1 + pick(seed, 24), first = pick(seed, PAGES - count + 1), choice = pick(seed, 4);
    struct page as = {1 + pick(seed, 1000), pick(seed, 3) ? 0 : SW_MAPPING_RESERVED};
    if (choice == 0)
        map(first, count, as);
    else if (choice == 1)
        unmap(first, count);
    else if (choice == 2)
        protect(first, count, as);
    else
        move(pick(seed, PAGES), first, count, as.stack);
}

/* After a loss the map may know less than the model, but nothing else. */
static void assert_agreement(bool may_forget)
{
    sw_address_map_update();
    struct page seen[PAGES] = {0};
    uintptr_t ceiling = ADDRESS(PAGES);
    for (size_t i = 0; i < sw_address_map.count; i++) {
        const struct sw_mapping *mapping = &sw_address_map.items[i];
        assert_true(BASE <= mapping->start && mapping->start < mapping->end && mapping->end <= ceiling);
        ceiling = mapping->start;
        for (uintptr_t at = mapping->start; at < mapping->end; at += SW_PAGE_SIZE)
            seen[(at - BASE) / SW_PAGE_SIZE] = (struct page){mapping->stack, mapping->flags};
    }
    for (unsigned page = 0; page < PAGES; page++)
        if (seen[page].stack || !may_forget) {
            assert_int_equal(seen[page].stack, model[page].stack);
            assert_int_equal(seen[page].flags, model[page].flags);
        }
}

static int empty(void **state)
{
    (void)state;
    sw_address_map_update();
    unmap(0, PAGES);
    sw_address_map_update();
    return 0;
}

TEST(the_map_follows_any_changes)
{
    unsigned seed = 1;
    for (int round = 0; round < 3000; round++) {
        for (unsigned left = 1 + pick(&seed, 10); left; left--)
            change_something(&seed);
        assert_agreement(false);
    }
}

TEST(a_late_release_spares_the_next_owner)
{
    map(0, 8, (struct page){1, 0});
    uint64_t since = sw_changes_logged();
    fill(0, 8, (struct page){0});
    map(2, 3, (struct page){2, 0});
    log_change(SW_CHANGE_RELEASE, 0, 8, (struct page){0}, since);
    assert_agreement(false);
}

static void overflow(void)
{
    for (uint64_t lost = sw_changes_lost(); sw_changes_lost() == lost;)
        map(0, 1, (struct page){1, 0});
}

TEST(a_full_log_leaves_no_wrong_name)
{
    unsigned seed = 2;
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 300; i++)
            change_something(&seed);
        overflow();
        for (unsigned left = pick(&seed, 4); left; left--)
            change_something(&seed);
        assert_agreement(true);
    }
}

static void lose_a_release(void)
{
    map(300, 4, (struct page){7, 0});
    overflow();
    unmap(300, 4);
}

TEST(a_release_lost_during_an_update_is_not_undone)
{
    overflow();
    meanwhile = overflow;
    sw_address_map_update();
    meanwhile = lose_a_release;
    map(1, 1, (struct page){1, 0});
    sw_address_map_update();
    assert_agreement(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_map_follows_any_changes, empty),
        cmocka_unit_test_setup(a_late_release_spares_the_next_owner, empty),
        cmocka_unit_test_setup(a_full_log_leaves_no_wrong_name, empty),
        cmocka_unit_test_setup(a_release_lost_during_an_update_is_not_undone, empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
