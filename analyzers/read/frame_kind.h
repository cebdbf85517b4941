/* Where a frame's code comes from. Whatever makes a frame decides its kind, once. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Legends keep this order. Where frames of one name but different kinds are merged, the later kind wins. */
// clang-format off
#define SW_FRAME_KINDS(X) /* id, name, CSS class, folded suffix, perf's module, whether it can be blamed */ \
    X(PROGRAM, "program", "from-program", NULL,   NULL,                true) \
    X(LIBRARY, "library", "from-library", NULL,   NULL,                true) \
    X(KERNEL,  "kernel",  "from-kernel",  "_[k]", "[kernel.kallsyms]", false) \
    X(JIT,     "JIT",     "from-jit",     "_[j]", NULL,                true) \
    X(OTHER,   "other",   "from-other",   NULL,   NULL,                false)
// clang-format on

#define SW_FRAME_KIND_ID(id, ...) SW_FRAME_KIND_##id,
enum sw_frame_kind { SW_FRAME_KINDS(SW_FRAME_KIND_ID) SW_FRAME_KIND_COUNT };

struct sw_frame_kind_info {
    const char *name;          /* in legends, and as the scripts know it */
    const char *css_class;     /* gives the colour */
    const char *folded_suffix; /* marks a name in other tools' folded stacks; or NULL */
    const char *perf_module;   /* what perf script prints in place of the module's path; or NULL */
    bool can_be_blamed;
};

extern const struct sw_frame_kind_info sw_frame_kinds[SW_FRAME_KIND_COUNT];
