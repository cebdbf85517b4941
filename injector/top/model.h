/* What `top` knows, as plain data, and how the rings bring it up to date. Context: tool. */
#pragma once
#include <limits.h>
#include <sys/types.h>

#include "analyzers/base/memory.h"
#include "analyzers/read/ring_meters.h"
#include "analyzers/read/ring_reader.h"
#include "injector/top/detail.h"

enum sw_top_measure {
    SW_AS_LEVEL,
    SW_AS_RATE,
    SW_AS_GROWTH, /* in each interval, for a total that is booked in lumps */
};

/* The one table of sparklines, most important first. */
// clang-format off
#define SW_TOP_CHARTS(X) /* id, label, measure, counter, a counter to add, the least value that fills the height */ \
    X(CPU,         "CPU",         RATE,   CPU_NS,         NONE,        1e9) \
    X(MEMORY,      "Memory",      LEVEL,  RESIDENT_BYTES, NONE,        1 << 20) \
    X(ALLOCATION,  "Allocation",  RATE,   ALLOC_BYTES,    NONE,        1 << 20) \
    X(LOCK_WAITS,  "Lock waits",  RATE,   LOCK_WAIT_NS,   NONE,        1e8) \
    X(IO,          "I/O",         RATE,   READ_BYTES,     WRITE_BYTES, 64 << 10) \
    X(PAUSES,      "Pauses",      GROWTH, PAUSE_NS,       NONE,        1e8) \
    X(HEAP,        "Live heap",   LEVEL,  LIVE_BYTES,     NONE,        1 << 20) \
    X(DESCRIPTORS, "Descriptors", LEVEL,  DESCRIPTORS,    NONE,        64)
// clang-format on

#define SW_TOP_CHART_ID(id, ...) SW_CHART_##id,
enum sw_top_chart_id { SW_TOP_CHARTS(SW_TOP_CHART_ID) SW_CHART_COUNT };
#define SW_ESSENTIAL_CHARTS SW_CHART_HEAP /* the rest are for tall windows */

struct sw_top_chart {
    const char *label;
    enum sw_top_measure measure;
    unsigned counter, added;
    double min_scale;
};
extern const struct sw_top_chart sw_top_charts[SW_CHART_COUNT];

#define SW_TOP_HISTORY 512U

struct sw_top_point {
    uint64_t began_ns, ended_ns;
    float values[SW_CHART_COUNT];
};

struct sw_top_process {
    char ring_name[NAME_MAX + 1];
    struct stat ring_file;
    struct sw_ring_view view;
    struct sw_ring_meters meters;
    bool stopped, ended;
    int64_t seen_ms; /* when its ring was last found */
    struct sw_top_point history[SW_TOP_HISTORY];
    uint64_t points;              /* ever added */
    struct sw_top_detail *detail; /* NULL until it has been examined */
};

struct sw_top_model {
    pid_t root;                                  /* only it and its descendants are listed; 0 for all */
    SW_ARRAY(struct sw_top_process *) processes; /* by pid */
    struct sw_top_process *chosen;               /* NULL only if there is none */
    char warning[NAME_MAX + 96];                 /* about a ring that cannot be read, or empty */
};

/* Reads the rings in `directory`. An ended process stays for a while, or for as long as it is chosen. */
void sw_top_refresh(struct sw_top_model *model, const char *directory, int64_t now_ms);
void sw_top_model_free(struct sw_top_model *model);

size_t sw_top_chosen_index(const struct sw_top_model *model);
/* Moves along the list, as far as it goes. */
void sw_top_choose(struct sw_top_model *model, long steps);

/* Copies it, but keeps the last threads of a process that has none any more. */
void sw_top_take_detail(struct sw_top_process *process, const struct sw_top_detail *detail);

/* `age` is 0 for the newest. NULL if there is none so old. */
const struct sw_top_point *sw_top_point(const struct sw_top_process *process, size_t age);
