/* Parts of a report that kinds share. Each writes to the diagnosis's body, and some add to its details.
 * Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

#define SW_FRAMES_SHOWN 6

/* A blank line, then the heading. */
void sw_write_heading(struct sw_diagnosis *diagnosis, const char *heading);

/* The blamed function with its callers, and where its share goes if that is further in. */
void sw_write_blame(struct sw_diagnosis *diagnosis);
void sw_write_top_functions(struct sw_diagnosis *diagnosis);
void sw_write_top_stacks(struct sw_diagnosis *diagnosis);
/* The counters of the intervals before the trigger. */
void sw_write_counters(struct sw_diagnosis *diagnosis);
void sw_write_counters_since(struct sw_diagnosis *diagnosis, const char *heading, uint64_t since_ns);

/* A row's name, which need not end in a NUL; if it is empty, the name that the recording has for the tid. */
struct sw_words sw_thread_name(const struct sw_recording *recording, uint32_t tid,
                               const char name[SW_THREAD_NAME_SIZE]);
