/* Events that the kernel counts, known by name: page-faults, cycles, syscalls:sys_enter_openat, func:NAME.
 * Each takes a slot at the end of the event numbering, which is the name's for the life of the process.
 * Context: hook, one thread at a time. */
#pragma once
#include <errno.h>
#include <linux/perf_event.h>

#include "agent/abi/events.h"
#include "agent/settings/phrase.h"

#define SW_FUNCTION_PREFIX "func:"

/* The event that the first `length` bytes of `name` spell, built in or named; or SW_NO_EVENT if they spell
 * none, or the slots have run out. */
int sw_event_claim(const char *name, size_t length);
bool sw_event_exists(const char *name, size_t length);

/* NULL for a number that nothing has claimed. */
const char *sw_event_name(int event);

/* The names of perf's events, one by one; NULL past the last. */
const char *sw_perf_event_at(size_t index);

/* Reads a small file and ends it with a NUL. Returns its length or -errno. */
typedef long sw_text_reader(const char *path, char *out, size_t size);

/* Says what to count and how often, for any named event but a function. Returns 0 or -errno. */
long sw_event_attributes(const char *name, sw_text_reader *read_text, struct perf_event_attr *attributes);

/* Whether the event occurs only in the kernel, so that a user who may not sample there would never see it. */
bool sw_event_needs_kernel(const char *name);

/* Reasons not to try, which perf_event_open never gives. */
#define SW_EVENT_NO_SPACE EFBIG
#define SW_EVENT_FILTERED ECANCELED
#define SW_EVENT_NOT_LOOKED_UP ENOEXEC
#define SW_EVENT_NO_MODULE ELIBACC

#define SW_EVENT_EXPLANATION_SIZE (SW_EVENT_NAME_SIZE + 200)

/* Adds why the event cannot be had, and the remedy. `error` is from the above or from perf_event_open. */
void sw_event_explain(const char *name, long error, struct sw_phrase *out);
