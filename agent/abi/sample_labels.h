/* What a sample's flags can say besides its stack. Reports show it as a root in brackets. Rows are only ever
 * appended. */
#pragma once
#include <stdint.h>

// clang-format off
#define SW_SAMPLE_LABELS(X) /* id, text */ \
    X(RUNNING,  "[running]") \
    X(RUNNABLE, "[waiting for a CPU]") \
    X(BLOCKED,  "[blocked]") \
    X(MMAP,     "[mmap]") \
    X(MREMAP,   "[mremap]") \
    X(BRK,      "[brk]") \
    X(MPROTECT, "[mprotect]")
// clang-format on

#define SW_LABEL_ID(id, ...) SW_LABEL_##id,
enum sw_sample_label { SW_LABEL_NONE, SW_SAMPLE_LABELS(SW_LABEL_ID) SW_LABEL_COUNT };

#define SW_LABEL_FLAGS(label) ((uint32_t)(label) << 24)
#define SW_LABEL_OF(flags) ((uint32_t)(flags) >> 24)
