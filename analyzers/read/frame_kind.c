#include "analyzers/read/frame_kind.h"

#define ROW(id, name, css_class, folded_suffix, perf_module, can_be_blamed) \
    [SW_FRAME_KIND_##id] = {name, css_class, folded_suffix, perf_module, can_be_blamed},

const struct sw_frame_kind_info sw_frame_kinds[SW_FRAME_KIND_COUNT] = {SW_FRAME_KINDS(ROW)};
