#include "tests/support/unit.h"

#include <pthread.h>

#include "agent/core/heap/blocks.h"

#define ADDRESSES 40000U /* several chunks of nodes, and more than there are buckets */
#define THREADS 4U
#define BASE 0x7f0000000000ULL
#define STRIDE 48U

/* The size of the block at each address, or 0. */
static uint64_t model[ADDRESSES];

static void *address_of(size_t index)
{
    return (void *)(BASE + index * STRIDE);
}

/* Allocates or frees, and returns whether the table agreed with the model. */
static bool toggle(size_t index, uint64_t size)
{
    void *address = address_of(index);
    bool passes_filter = sw_block_may_be_known(address);
    struct sw_block *block = sw_block_withdraw(address);
    if (model[index]) {
        if (!passes_filter || !block || block->size != model[index])
            return false;
        sw_block_release(block);
        model[index] = 0;
        return true;
    }
    if (block || !(block = sw_block_claim(address)))
        return false;
    block->size = model[index] = size;
    sw_block_publish(block, address);
    return true;
}

static void assert_listing_matches(void)
{
    static uint64_t listed[ADDRESSES];
    memset(listed, 0, sizeof listed);
    struct sw_block copy;
    for (uint32_t position = 0; sw_blocks_next(&position, &copy);) {
        size_t index = (copy.address - BASE) / STRIDE;
        assert_in_range(index, 0, ADDRESSES - 1);
        listed[index] += copy.size;
    }
    assert_memory_equal(listed, model, sizeof model);
}

static void free_all(void)
{
    for (size_t index = 0; index < ADDRESSES; index++)
        assert_true(!model[index] || toggle(index, 0));
    assert_listing_matches();
}

static void churn_against_the_model(void)
{
    unsigned seed = 1;
    for (int i = 0; i < 200000; i++)
        assert_true(toggle(pick(&seed, ADDRESSES), 1 + pick(&seed, 1000)));
    assert_listing_matches();
    free_all();
}

static int create(void **state)
{
    (void)state;
    return !sw_blocks_create(false);
}

TEST(agrees_with_a_model_and_leaves_the_filter_clear)
{
    churn_against_the_model();
    for (size_t index = 0; index < ADDRESSES; index++)
        assert_false(sw_block_may_be_known(address_of(index)));
}

/* Neighbouring addresses belong to different threads, which so share cells of the filter. */
static void *churn_own_addresses(void *argument)
{
    size_t own = (size_t)argument;
    unsigned seed = (unsigned)own;
    for (int i = 0; i < 200000; i++)
        if (!toggle(pick(&seed, ADDRESSES / THREADS) * THREADS + own, 1 + pick(&seed, 1000)))
            return model;
    return NULL;
}

TEST(threads_lose_no_block)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn_own_addresses, (void *)i), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *disagreed;
        pthread_join(threads[i], &disagreed);
        assert_null(disagreed);
    }
    assert_listing_matches();
    free_all();
}

TEST(null_is_not_mistaken_for_an_unused_node)
{
    assert_null(sw_block_withdraw(NULL));
    assert_null(sw_block_withdraw((void *)SW_BLOCK_CLAIMED));
}

TEST(a_withdrawn_block_can_be_put_back)
{
    assert_true(toggle(7, 100));
    struct sw_block *block = sw_block_withdraw(address_of(7));
    assert_null(sw_block_withdraw(address_of(7)));
    sw_block_publish(block, address_of(7));
    assert_listing_matches();
    free_all();
}

TEST(a_crowded_cell_of_the_filter_does_not_wrap_to_zero)
{
    for (int pass = 0; pass < 2; pass++)
        for (uintptr_t i = 0; i < 300; i++) {
            void *address = (void *)(BASE + (i << 32));
            if (pass == 0)
                sw_block_publish(sw_block_claim(address), address);
            assert_true(sw_block_may_be_known(address));
            if (pass == 1)
                sw_block_release(sw_block_withdraw(address));
        }
}

TEST(agrees_with_a_model_when_every_block_is_kept)
{
    assert_true(sw_blocks_create(true));
    churn_against_the_model();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_model_and_leaves_the_filter_clear),
        cmocka_unit_test(threads_lose_no_block),
        cmocka_unit_test(null_is_not_mistaken_for_an_unused_node),
        cmocka_unit_test(a_withdrawn_block_can_be_put_back),
        cmocka_unit_test(a_crowded_cell_of_the_filter_does_not_wrap_to_zero),
        cmocka_unit_test(agrees_with_a_model_when_every_block_is_kept),
    };
    return cmocka_run_group_tests(tests, create, NULL);
}
