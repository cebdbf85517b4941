/* This process's use of the run's kill log (agent/abi/kill_log.h). Context: signal. */
#pragma once
#include "agent/abi/kill_log.h"

/* Call before the signal is sent, since the target or the caller may be gone a moment later. `pid` is as for
 * kill. Returns the entry, or NULL if none was needed. */
struct sw_kill *sw_kill_announce(int pid, int signal);
/* The same for pidfd_send_signal. Context: hook. */
struct sw_kill *sw_kill_announce_by_pidfd(int fd, int signal);
/* Withdraws the entry if the call failed, and returns `result`. */
long sw_kill_settle(struct sw_kill *entry, long result);

/* Tells the parent's agent that this process is dying of the signal. */
void sw_kill_log_death(int signal);
/* Whether a child of this process has just died of the signal. */
bool sw_child_just_died_of(int signal);
/* Whether another process of the run has just sent this one the signal. `sender` is 0 for any. */
bool sw_run_just_sent(int signal, int sender);

/* The signal that the process gets when its parent ends. The kernel keeps it for each thread, and through
 * exec, so the main thread asks for it once. */
extern _Atomic uint32_t sw_parent_death_signal;

struct sw_kin_head sw_own_kin(void);
