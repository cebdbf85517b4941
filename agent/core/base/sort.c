#include "agent/core/base/sort.h"

static void swap(char *a, char *b, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        char kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

static void sift_down(char *items, size_t at, size_t count, size_t size,
                      bool (*before)(const void *, const void *))
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && before(items + child * size, items + (child + 1) * size);
        if (!before(items + at * size, items + child * size))
            return;
        swap(items + at * size, items + child * size, size);
    }
}

void sw_sort_in_place(void *items, size_t count, size_t size, bool (*before)(const void *a, const void *b))
{
    for (size_t at = count / 2; at-- > 0;)
        sift_down(items, at, count, size, before);
    while (count > 1) {
        swap(items, (char *)items + --count * size, size);
        sift_down(items, 0, count, size, before);
    }
}
