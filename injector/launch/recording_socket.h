/* Opens recordings for processes that can no longer do so themselves; agent/abi/run.h has the protocol.
 * Context: tool. */
#pragma once
#include "agent/abi/run.h"

struct sw_recording_server {
    int listener; /* -1 if sockets are not allowed */
    int folder;
    char secret[SW_RUN_ID_DIGITS + 1];
};

/* Requests queue from now on. Returns the listener, or -1. */
int sw_recording_socket_listen(const char *run_id);

/* Answers on a thread of its own, so that no process waits for a report. `server` must outlast the process.
 */
void sw_recording_socket_serve(struct sw_recording_server *server);
