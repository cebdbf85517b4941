/* Facts and sections that kinds share. Some also add to the details. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"
#include "analyzers/read/words.h"

#define SW_FRAMES_SHOWN 6

/* The blamed function with its callers, and where its share goes if that is further in. */
void sw_add_blame(struct sw_diagnosis *diagnosis);
/* Only the function with its callers. Returns false, and adds nothing, if nothing is blamed. */
bool sw_add_blamed_stack(struct sw_diagnosis *diagnosis, const char *label);
/* An amount, right-aligned in `width`, and the stack from its owner. */
void sw_add_stack_row(struct sw_diagnosis *diagnosis, int width, const char *amount,
                      const struct sw_trace *trace);
void sw_add_top_functions(struct sw_diagnosis *diagnosis);
void sw_add_top_stacks(struct sw_diagnosis *diagnosis);
/* The counters of the intervals before the trigger. */
void sw_add_counters(struct sw_diagnosis *diagnosis);
void sw_add_counters_since(struct sw_diagnosis *diagnosis, const char *heading, uint64_t since_ns);

/* A row's name, which need not end in a NUL; if it is empty, the name that the recording has for the tid. */
struct sw_words sw_thread_name(const struct sw_recording *recording, uint32_t tid,
                               const char name[SW_THREAD_NAME_SIZE]);
