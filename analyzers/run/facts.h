/* recordings/run.json: the facts of a run that its recordings cannot hold. Context: tool.
 *   root     how the launcher saw the program end: pid, and signal or status
 *   tally    the counts of processes that left no recording, and of lost records
 *   removed  the totals of what was removed to stay within max_disk
 *   deaths   by recording, whether the OOM killer or the run itself ended its process
 *   notes    the launcher's sentences */
#pragma once
#include <stdint.h>

#include "analyzers/base/error.h"
#include "analyzers/base/json.h"

#define SW_FACTS_FILE "run.json"

struct sw_run_facts {
    json_t *json;
    const struct sw_kill_log *kills; /* while the run goes on; else NULL */
    bool is_stale;                   /* the file lacks a change */
    bool unreadable;                 /* there was a file, and what it held is lost */
};

/* `recordings` is the open folder, or negative. A missing file gives no facts and is no failure. Free the
 * facts in either case. */
bool sw_facts_load(struct sw_run_facts *facts, int recordings, struct sw_error *error);
/* Returns 0 or -errno. Loading and saving both forget the deaths of recordings that are gone. */
int sw_facts_save(struct sw_run_facts *facts, int recordings);
void sw_facts_free(struct sw_run_facts *facts);

/* 0 if the member is missing or no count. */
uint64_t sw_facts_count(const struct sw_run_facts *facts, const char *group, const char *key);
void sw_facts_set_count(struct sw_run_facts *facts, const char *group, const char *key, uint64_t count);
/* Takes over `value`. Returns whether that changed anything. */
bool sw_facts_set_group(struct sw_run_facts *facts, const char *group, json_t *value);

/* The SW_DEATH_ flags that were kept for a recording, by its file name; 0 if there are none. */
uint64_t sw_facts_death(const struct sw_run_facts *facts, const char *file);
void sw_facts_set_death(struct sw_run_facts *facts, const char *file, uint64_t flags);
