/* The watcher thread: starting it, asking things of it, and ending it. Context: hook. */
#pragma once
#include "agent/abi/records.h"
#include "agent/core/base/base.h"

enum sw_watcher_request {
    SW_REQUEST_NONE,
    SW_REQUEST_COLLECT,
    SW_REQUEST_OWN_CAPTURES,
    SW_REQUEST_OPEN_FILES,
    SW_REQUEST_END,
    SW_REQUEST_RESUME,
    SW_REQUEST_SHRINK,
    SW_REQUEST_STEP_ASIDE, /* this request and the next end the thread */
    SW_REQUEST_SWITCH_OFF,
};

/* For a new process. */
void sw_control_reset(void);

/* One thread at a time may use the functions below. False if it did not get its turn in time, or has it
 * already. */
bool sw_control_lock(uint64_t timeout_ns);
void sw_control_unlock(void);

/* The new thread has the calling one's privileges and namespaces. Returns 0 or an error number. */
int sw_control_start(void);

/* Returns whether the watcher has done it. If not, it will when it can. */
bool sw_control_request(enum sw_watcher_request request, uint64_t timeout_ns);
bool sw_control_end(enum sw_end_kind kind, int status, uint64_t timeout_ns);

/* Ends the thread with one of the two requests for that, and waits until the kernel no longer counts it. */
bool sw_control_stop(enum sw_watcher_request request, uint64_t timeout_ns);

/* After SW_REQUEST_STEP_ASIDE, when no thread can be started again: the caller writes the last notes itself.
 */
void sw_control_abandon(void);
