#include "tests/support/unit.h"

#include "agent/core/base/sort.h"

#define SIZE 3 /* no multiple of a word */
#define MAX_ITEMS 200

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, SIZE);
}

static bool before(const void *a, const void *b)
{
    return compare(a, b) < 0;
}

TEST(agrees_with_qsort_and_touches_nothing_beyond)
{
    unsigned seed = 1;
    for (size_t round = 0; round < 2000; round++) {
        uint8_t ours[MAX_ITEMS * SIZE], theirs[MAX_ITEMS * SIZE];
        size_t count = round % MAX_ITEMS, variety = 1 + pick(&seed, 8);
        for (size_t i = 0; i < sizeof ours; i++)
            ours[i] = theirs[i] = (uint8_t)pick(&seed, variety);
        qsort(theirs, count, SIZE, compare);
        for (int again = 0; again < 2; again++) {
            sw_sort_in_place(ours, count, SIZE, before);
            assert_memory_equal(ours, theirs, sizeof ours);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_qsort_and_touches_nothing_beyond),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
