/* The watcher's work, apart from the thread that does it (control.h). Context: watcher. */
#pragma once
#include "agent/abi/records.h"
#include "agent/core/base/base.h"

/* Context: hook. For a new process. The watcher sets up the rest only when it first has work, which for a
 * brief process is never. */
void sw_watcher_reset(void);

/* Context: hook, in the child of fork. */
void sw_watcher_forked(void);

/* Sleeps until there is something to do, or a thread wakes it. */
void sw_watcher_sleep(void);
void sw_watcher_work(void);

/* Whether the thread must end with nobody waiting for it. sw_watcher_dismiss (context: hook) makes it so. */
bool sw_watcher_must_leave(void);
void sw_watcher_dismiss(void);

/* Takes in what has been sent, and does no more. */
void sw_watcher_collect(void);

/* Begins and ends the captures that the program has asked for. */
void sw_watcher_serve_own_captures(void);

void sw_watcher_open_files(void);

/* Closes what cannot be handed to the next watcher thread. */
void sw_watcher_pause(void);

/* Writes all that there is, as the last thing before the program or the watching ends. */
void sw_watcher_conclude(void);
void sw_watcher_write_end(enum sw_end_kind kind, int status);
void sw_watcher_resume(void);
