/* Deaths that the run itself brought about: a process of it sent the signal, or the kernel did because a
 * parent or a pid namespace ended. Such a death is no crash. Context: tool. */
#pragma once
#include <sys/types.h>

#include "agent/abi/ring.h"
#include "analyzers/read/recording.h"
#include "analyzers/run/facts.h"

/* For a finished recording, or any as the run ends; `file` is its name in recordings/. The signal is 0 if the
 * run did not end the process. The answer is found only while the run's kill log lasts, so it is added to the
 * facts. `lost_child` says that a child of the process was killed, whose SIGKILL it may have passed on. */
struct sw_killer sw_find_killer(struct sw_run_facts *facts, const struct sw_recording *recording,
                                const char *file, bool lost_child);

/* For a process that left its ring without marking an end: whether another of its run sent it SIGKILL.
 * `owner` is that of the ring's file. False once the run has ended. */
bool sw_run_killed_ring(const struct sw_ring *header, uid_t owner, uint64_t last_ns);
