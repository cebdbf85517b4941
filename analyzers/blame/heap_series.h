/* An incident's heap snapshots, lined up by allocation site. Context: tool. */
#pragma once
#include "analyzers/base/output.h"
#include "analyzers/detect/heap_diff.h"
#include "analyzers/profile/profile.h"

#define SW_HEAP_FORMAT 1     /* the version of .heap files */
#define SW_MAX_SNAPSHOTS 100 /* of more, the first are used */

/* What a site's blocks are like in one snapshot. */
struct sw_heap_blocks {
    uint64_t usual_size, median_age_ns, oldest_age_ns;
};

struct sw_heap_site {
    const struct sw_trace *trace;
    enum sw_memory_source source;
    struct sw_heap_level *levels; /* one for each snapshot, as are `blocks` */
    struct sw_heap_blocks *blocks;
    struct sw_heap_gain gain;
    bool growing; /* part of the leak, alone or together with sites under the same function */
    bool grouped; /* one of such sites, whether or not chance made it gain */
};

struct sw_heap_series {
    const struct sw_recording *recording;
    const struct sw_evidence *snapshots[SW_MAX_SNAPSHOTS];
    size_t count;
    double ns;                           /* from the first snapshot to the last */
    bool exact;                          /* every block was recorded */
    SW_ARRAY(struct sw_heap_site) sites; /* largest gain first */
};

/* Also decides which sites are growing. */
void sw_heap_series_read(struct sw_heap_series *series, struct sw_tracer *tracer,
                         const struct sw_recording *recording, const struct sw_incident *incident);
/* Adds what each site holds in the last snapshot. */
void sw_heap_series_add_held(const struct sw_heap_series *series, struct sw_profile *profile);
void sw_heap_series_free(struct sw_heap_series *series);

/* One word for files, such as "mmap"; and a phrase for people, such as "anonymous mmap, not malloc". */
const char *sw_source_word(enum sw_memory_source source);
const char *sw_source_phrase(enum sw_memory_source source);

/* Bytes gained, as bytes per second. */
double sw_heap_series_rate(const struct sw_heap_series *series, double bytes);
/* The gain of the growing sites under `function`; with NULL, of the whole heap. */
struct sw_heap_gain sw_heap_series_gain(const struct sw_heap_series *series,
                                        const struct sw_function *function);

/* How much some sites hold in the last snapshot, and how fast that grows. */
struct sw_heap_pace {
    double held, held_error;
    double bytes_per_second;
    double ns; /* over which the rate is taken */
};
/* Of the growing sites that `takes` accepts. The ages of their blocks reach further back than the snapshots,
 * and give the rate if the blocks piled up evenly. */
struct sw_heap_pace sw_heap_series_pace(const struct sw_heap_series *series,
                                        bool (*takes)(const struct sw_heap_site *site, const void *context),
                                        const void *context);

void sw_heap_snapshot_write(FILE *out, const struct sw_heap_series *series, size_t snapshot);
/* Reads just the recording's latest snapshot, which it must have. */
void sw_heap_series_read_last(struct sw_heap_series *series, struct sw_tracer *tracer,
                              const struct sw_recording *recording);
/* Writes that snapshot as a .heap file. */
void sw_heap_write_last(FILE *out, struct sw_tracer *tracer, const struct sw_recording *recording);
/* Adds snapshot-N.heap and heap.diff. */
void sw_heap_series_write(const struct sw_heap_series *series, struct sw_bundle *files);

/* "ID MODULE", as a snapshot names a build, to free; NULL if the module has no build id. */
char *sw_heap_build_text(const struct sw_module *module);
