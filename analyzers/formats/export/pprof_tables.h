/* The strings, mappings, functions and locations that a pprof profile's samples refer to. Context: tool. */
#pragma once
#include "analyzers/formats/export/protobuf.h"
#include "analyzers/profile/trace.h"

/* The fields of profile.proto's Profile. */
enum sw_pprof_field {
    SW_PPROF_SAMPLE_TYPE = 1,
    SW_PPROF_SAMPLE = 2,
    SW_PPROF_MAPPING = 3,
    SW_PPROF_LOCATION = 4,
    SW_PPROF_FUNCTION = 5,
    SW_PPROF_STRING_TABLE = 6,
    SW_PPROF_TIME_NANOS = 9,
    SW_PPROF_DURATION_NANOS = 10,
    SW_PPROF_PERIOD_TYPE = 11,
    SW_PPROF_PERIOD = 12,
    SW_PPROF_COMMENT = 13,
    SW_PPROF_DEFAULT_SAMPLE_TYPE = 14,
};

/* All zeros to begin. */
struct sw_pprof_tables {
    sw_proto profile; /* each entry is appended when it is first needed */
    struct sw_interner strings, mappings, functions;
    SW_ARRAY(uint64_t) biases; /* in step with `mappings` */
    struct sw_map location_ids;
    uint64_t location_count;
};

/* The index of the text, made safe in the plain style. NULL is "". */
uint64_t sw_pprof_string(struct sw_pprof_tables *tables, const char *untrusted);
/* The id of the mapping of the recording's module with this path, or 0. */
uint64_t sw_pprof_mapping(struct sw_pprof_tables *tables, const struct sw_recording *recording,
                          const char *path);
/* The ids of a trace's locations, packed. Inlined frames share the location of their caller. */
sw_proto sw_pprof_locations(struct sw_pprof_tables *tables, const struct sw_recording *recording,
                            const struct sw_trace *trace);
void sw_pprof_tables_free(struct sw_pprof_tables *tables);
