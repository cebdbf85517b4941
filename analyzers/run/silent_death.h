/* A process that is killed writes no incident, so one is added to what is read. Context: tool. */
#pragma once
#include "analyzers/diagnose/death.h"
#include "analyzers/read/recording.h"
#include "analyzers/run/facts.h"

/* Whether `later` is the head of the program that the recording's process became by an exec which the agent
 * did not see. Another process may have been given the same pid. */
bool sw_is_continued_by(const struct sw_recording *recording, const struct sw_process_head *later);

/* Whether the launcher is the parent of this process, and has said how it ended. */
bool sw_launcher_saw_end(const struct sw_run_facts *facts, const struct sw_process_head *head);

/* Whether a finished recording stops without an end record, and asks for that to be reported. */
bool sw_may_have_been_killed(const struct sw_recording *recording);

/* For such a recording, if no other continues it; `file` is its name in recordings/. Returns whether the
 * process died a death that counts, and then sets `death`. May add to the facts. For `lost_child`, see
 * intended_kill.h. */
bool sw_judge_death(struct sw_run_facts *facts, const struct sw_recording *recording, const char *file,
                    bool lost_child, struct sw_incident *death);

/* All of the above, for a recording that was opened by its path in an output directory. With a death, also
 * sets `signals_sent` as sw_fatal_signals does, for the caller to release. Writes nothing. */
bool sw_find_death(const struct sw_recording *recording, struct sw_incident *death, json_t **signals_sent);
