/* Sorting without allocation, which qsort does. Context: signal. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

void sw_sort_in_place(void *items, size_t count, size_t size, bool (*before)(const void *a, const void *b));
