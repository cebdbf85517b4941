/* The parts that index.html is put together from. Context: tool. */
#pragma once
#include "analyzers/profile/filter.h"
#include "analyzers/report/state.h"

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

/* incident.c. Its section of the page, to free. */
char *sw_page_incident(const struct sw_reported_incident *shown, struct sw_report *report,
                       const struct sw_recording *recording, const struct sw_incident *incident,
                       bool with_sources);

/* sources.c. The lines around the blamed one, and around those of the other culprits. */
void sw_page_write_sources(FILE *out, const struct sw_report *report);

/* heap_table.c */
void sw_page_write_heap_table(FILE *out, struct sw_tracer *tracer, const struct sw_recording *recording,
                              const struct sw_incident *incident);

/* processes.c. Chooses the processes to show, most telling first, and brings their parts up to date. */
typedef SW_ARRAY(struct sw_run_process *) sw_page_process_list;
sw_page_process_list sw_page_choose_processes(struct sw_reporter *reporter, bool finishing);

/* verdict.c. `summary` is summary.json's content. At most `max_lines` incidents and remarks are listed. */
void sw_page_write_title(FILE *out, const json_t *summary);
void sw_page_write_verdict(FILE *out, const json_t *summary, const struct sw_map *numbers_shown,
                           size_t max_lines);
