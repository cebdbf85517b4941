#include "tests/support/unit.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Included, so that the heap takes its pages from the functions below. */
#include "agent/core/base/private_heap.c" // NOLINT(bugprone-suspicious-include)

#define BLOCKS 600U

static size_t mapped_bytes, mappings_made;
static bool kernel_refuses;

void *sw_pages_map(size_t size)
{
    void *pages = kernel_refuses
                      ? MAP_FAILED
                      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    mapped_bytes += size;
    mappings_made++;
    return pages;
}

void sw_pages_unmap(void *pages, size_t size)
{
    mapped_bytes -= size;
    munmap(pages, size);
}

/* Each live block is filled with its own mark, so one that overlaps another shows. */
struct model {
    unsigned seed;
    struct block {
        uint8_t *bytes, mark;
        size_t size;
    } blocks[BLOCKS];
    size_t live[SLOT_SIZES], peak[SLOT_SIZES], large_bytes;
};

static bool is_filled(const struct block *block, uint8_t mark)
{
    return !block->size ||
           (*block->bytes == mark && !memcmp(block->bytes, block->bytes + 1, block->size - 1));
}

static void count(struct model *model, const struct block *block, size_t change)
{
    size_t size = block->size + sizeof(struct header);
    if (size > MAX_SLOT_SIZE) {
        model->large_bytes += change * size;
        return;
    }
    unsigned index = class_of(size);
    model->live[index] += change;
    model->peak[index] = SW_MAX(model->peak[index], model->live[index]);
}

static bool drop(struct model *model, struct block *block)
{
    if (!block->bytes)
        return true;
    bool intact = is_filled(block, block->mark);
    count(model, block, (size_t)-1);
    sw_release(block->bytes);
    block->bytes = NULL;
    return intact;
}

/* Replaces or drops one block. Half of the sizes lie at the edge of a slot. */
static bool step(struct model *model, unsigned percent_live)
{
    struct block *block = &model->blocks[pick(&model->seed, BLOCKS)];
    if (!drop(model, block))
        return false;
    if (pick(&model->seed, 100) >= percent_live)
        return true;
    size_t edge = MIN_SLOT_SIZE << pick(&model->seed, SLOT_SIZES + 1);
    block->size = pick(&model->seed, 2) ? pick(&model->seed, edge)
                                        : edge - sizeof(struct header) - 1 + pick(&model->seed, 3);
    block->bytes = sw_allocate(block->size);
    if (!block->bytes)
        return kernel_refuses;
    bool sound = (uintptr_t)block->bytes % _Alignof(max_align_t) == 0 && is_filled(block, 0);
    block->mark = (uint8_t)(1 + pick(&model->seed, 255));
    memset(block->bytes, block->mark, block->size);
    count(model, block, 1);
    return sound;
}

static bool drop_all(struct model *model)
{
    bool intact = true;
    for (size_t i = 0; i < BLOCKS; i++)
        intact &= drop(model, &model->blocks[i]);
    return intact;
}

/* A size has no more slabs than its peak would fill, and at most one that is empty. */
static size_t allowed_bytes(const struct model *model)
{
    size_t bytes = model->large_bytes;
    for (unsigned i = 0; i < SLOT_SIZES; i++) {
        size_t slot_size = MIN_SLOT_SIZE << i, slots = slots_per_slab(slot_size);
        size_t filled = (model->peak[i] + slots - 1) / slots;
        bytes += SW_MAX((size_t)1, SW_MIN(filled, model->live[i] + 1)) * slab_size(slot_size);
    }
    return bytes;
}

TEST(blocks_are_zeroed_and_apart_and_memory_follows_the_load)
{
    for (unsigned seed = 1; seed <= 4; seed++) {
        struct model model = {.seed = seed};
        for (unsigned phase = 0; phase < 20; phase++) {
            unsigned percent_live = (unsigned)pick(&model.seed, 101);
            for (unsigned i = 0; i < 2000; i++) {
                kernel_refuses = pick(&model.seed, 20) == 0;
                assert_true(step(&model, percent_live));
                assert_true(mapped_bytes <= allowed_bytes(&model));
            }
        }
        kernel_refuses = false;
        assert_true(drop_all(&model));
        assert_true(mapped_bytes <= 200 * SW_KIB);
        sw_private_heap_shrink();
        assert_int_equal(mapped_bytes, 0);
    }
}

TEST(a_scratch_block_costs_no_mapping)
{
    sw_release(sw_allocate(1000));
    size_t before = mappings_made;
    for (int i = 0; i < 100; i++)
        sw_release(sw_allocate(1000));
    assert_int_equal(mappings_made, before);
}

TEST(an_impossible_size_is_refused)
{
    assert_null(sw_allocate(SIZE_MAX));
    assert_null(sw_allocate(SIZE_MAX / 2));
}

static atomic_bool stopping;

static void *churn(void *model)
{
    bool sound = true;
    for (unsigned i = 0; i < 1000 || !stopping; i++)
        sound &= step(model, i / 2000 % 2 ? 10 : 90);
    return sound ? model : NULL;
}

/* The model passes from thread to thread, as the heap does when the watcher steps aside. */
TEST(a_child_of_fork_and_a_new_thread_go_on_with_the_heap)
{
    struct model inherited = {.seed = 5}, watchers = {.seed = 6};
    for (unsigned i = 0; i < 500; i++)
        assert_true(step(&inherited, 100));
    for (int round = 0; round < 40; round++) {
        pthread_t watcher;
        stopping = false;
        assert_int_equal(pthread_create(&watcher, NULL, churn, &watchers), 0);
        usleep(200);
        pid_t child = fork();
        stopping = true;
        if (child == 0)
            _exit(!(churn(&inherited) && drop_all(&inherited)));
        void *sound = NULL;
        int status = -1;
        pthread_join(watcher, &sound);
        waitpid(child, &status, 0);
        assert_non_null(sound);
        assert_int_equal(status, 0);
    }
    assert_true(drop_all(&watchers) && drop_all(&inherited));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_zeroed_and_apart_and_memory_follows_the_load),
        cmocka_unit_test(a_scratch_block_costs_no_mapping),
        cmocka_unit_test(an_impossible_size_is_refused),
        cmocka_unit_test(a_child_of_fork_and_a_new_thread_go_on_with_the_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
