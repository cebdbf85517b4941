/* Totals and the peak of each site, against a model that copies everything at every peak. */
#include "tests/support/unit.h"

#include "agent/core/heap/sites.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/state/agent.h"

#define SITES 40U
#define BLOCKS 600U

static struct {
    uint32_t stack;
    uint64_t held, at_peak, allocated;
} sites[SITES];
static uint64_t held, peak;

static struct block {
    _Atomic uint32_t holder;
    uint32_t ticket; /* that the watcher has yet to settle */
    unsigned site;
    bool live;
    struct sw_late_block facts;
} blocks[BLOCKS];

static void settle(struct block *block)
{
    uint32_t ticket = block->ticket, stack = sites[block->site].stack;
    if (ticket)
        sw_site_settle(stack, block->ticket, &block->facts,
                       !atomic_compare_exchange_strong(&block->holder, &ticket, stack));
    block->ticket = 0;
}

static void allocate(struct block *block, unsigned site, uint64_t size, bool late)
{
    settle(block);
    block->site = site;
    block->live = true;
    block->facts = (struct sw_late_block){{size, SW_WHOLE_BLOCK}, sw_peak_number(), sw_agent.pid, 1};
    block->ticket = late ? sw_stack_new_ticket() : 0;
    block->holder = late ? block->ticket : sites[site].stack;
    sw_site_allocated(block->holder, block->facts.amount, true);
    sites[site].held += size;
    sites[site].allocated += size;
    held += size;
    for (unsigned i = 0; held > peak && i < SITES; i++)
        sites[i].at_peak = sites[i].held;
    peak = SW_MAX(peak, held);
}

static void release(struct block *block)
{
    sw_site_freed(&block->holder, block->facts.amount, true, false);
    block->live = false;
    sites[block->site].held -= block->facts.amount.bytes;
    held -= block->facts.amount.bytes;
}

static void assert_agreement(void)
{
    for (unsigned i = 0; i < BLOCKS; i++)
        settle(&blocks[i]);
    assert_int_equal(sw_peak_bytes(), peak);
    for (unsigned i = 0; i < SITES; i++) {
        struct sw_site_totals totals = {0};
        uint32_t index = *sw_stack_site(sites[i].stack);
        assert_true(!index || sw_site_read(index, &totals));
        assert_int_equal(totals.allocated.bytes, sites[i].allocated);
        assert_int_equal(totals.at_peak.bytes, sites[i].at_peak);
    }
}

static void churn(unsigned seed, unsigned rounds)
{
    for (unsigned round = 0; round < rounds; round++) {
        for (unsigned left = pick(&seed, 200); left; left--) {
            struct block *block = &blocks[pick(&seed, BLOCKS)];
            unsigned site = pick(&seed, SITES), size = 1 + pick(&seed, 100 + round);
            if (block->live)
                release(block);
            else
                allocate(block, site, size, pick(&seed, 3) == 0);
        }
        assert_agreement();
    }
}

TEST(sites_agree_also_when_stacks_come_late)
{
    churn(1, 500);
}

TEST(a_child_begins_at_its_peak_with_nothing_allocated)
{
    churn(2, 20);
    sw_sites_forked();
    peak = held;
    for (unsigned i = 0; i < SITES; i++) {
        sites[i].allocated = 0;
        sites[i].at_peak = sites[i].held;
    }
    assert_agreement();
    churn(3, 200);
}

static uint64_t bytes_with_thread, bytes_without;

static void take_share(uint32_t stack, int tid, struct sw_amount amount)
{
    if (tid) {
        assert_int_equal(stack, sites[(unsigned)tid % SITES].stack);
        bytes_with_thread += amount.bytes;
    } else {
        bytes_without += amount.bytes;
    }
}

static void share_among(unsigned threads)
{
    bytes_with_thread = bytes_without = 0;
    for (unsigned tid = 1; tid <= threads; tid++)
        sw_site_share(sites[tid % SITES].stack, (int)tid, (struct sw_amount){1, SW_WHOLE_BLOCK});
}

TEST(shares_past_the_bound_lose_only_their_thread)
{
    for (int round = 0; round < 3; round++) {
        share_among(100000);
        sw_sites_drain_shares(take_share);
        assert_true(bytes_with_thread >= 25000 && bytes_without > 0);
        assert_int_equal(bytes_with_thread + bytes_without, 100000);
    }
    share_among(1000);
    sw_sites_drain_shares(take_share);
    assert_int_equal(bytes_with_thread, 1000);
    assert_int_equal(bytes_without, 0);
}

TEST(a_child_inherits_no_shares)
{
    share_among(100000);
    sw_sites_forked();
    sw_sites_drain_shares(take_share);
    assert_int_equal(bytes_with_thread + bytes_without, 0);
}

static int make_stacks(void **state)
{
    (void)state;
    sw_agent.pid = 1;
    if (!sw_stacks_create(false))
        return -1;
    for (unsigned i = 0; i < SITES; i++)
        sites[i].stack = sw_stack_intern(&(uint64_t){i + 1}, 1, 0);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sites_agree_also_when_stacks_come_late),
        cmocka_unit_test(a_child_begins_at_its_peak_with_nothing_allocated),
        cmocka_unit_test(shares_past_the_bound_lose_only_their_thread),
        cmocka_unit_test(a_child_inherits_no_shares),
    };
    return cmocka_run_group_tests(tests, make_stacks, NULL);
}
