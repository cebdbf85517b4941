/* Keeps index.html current. Context: tool. */
#pragma once
#include "analyzers/page/document.h"
#include "analyzers/report/state.h"

#define SW_PAGE_FILE "index.html"

/* Call when an incident's report has been saved and announced. */
void sw_page_take_incident(struct sw_reporter *reporter, struct sw_run_process *process,
                           struct sw_run_incident *entry, const struct sw_diagnosis *diagnosis);

/* Writes the page if that is due: soon after an incident, and otherwise seldom. Cheap when it is not. */
void sw_page_update(struct sw_reporter *reporter);

/* Writes it now, in full detail. */
void sw_page_finish(struct sw_reporter *reporter);

/* page_contents.c. Gathers what the page shows, and draws it in at most `room` bytes. */
void sw_run_write_page(FILE *out, struct sw_reporter *reporter, size_t room, bool finishing);
