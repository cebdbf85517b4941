/* The parts that index.html is put together from. Context: tool. */
#pragma once
#include "analyzers/page/document.h"

/* How much of a process the page has room and time for. */
struct sw_page_detail {
    size_t points;  /* of a series */
    size_t nodes;   /* of a profile's tree */
    size_t rows;    /* of a profile, with times */
    size_t samples; /* of one event, that are looked at */
};

/* series.c. Adds timeMs, series and pauses. Where ticks are merged, each series keeps their highest value. */
void sw_page_add_series(json_t *process, const struct sw_recording *recording, size_t max_points);

/* The name of the series that tripped the incident, to free; empty if none did. */
char *sw_page_tripped_series(const struct sw_recording *recording, const struct sw_incident *incident);

/* profiles.c. One for each event that has anything, under the tracer's filter. */
json_t *sw_page_profiles(struct sw_tracer *tracer, const struct sw_recording *recording,
                         const struct sw_page_detail *detail);

/* sources.c. The lines around the blamed one, and around those of the other culprits. */
void sw_page_write_sources(FILE *out, const struct sw_diagnosis *diagnosis);

/* heap_table.c */
void sw_page_write_heap_table(FILE *out, const struct sw_heap_series *series);

/* verdict.c. At most `max_lines` findings and remarks are listed, besides the findings whose sections the
 * page has; `is_shown` says for each finding whether it does. */
void sw_page_write_title(FILE *out, const struct sw_page *page);
void sw_page_write_verdict(FILE *out, const struct sw_page *page, const bool *is_shown, size_t max_lines);
