/* The tool's side of a watched process's request slot (agent/abi/ring.h). Context: tool. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "agent/abi/ring.h"
#include "analyzers/base/error.h"

struct sw_client {
    int ring;
    struct sw_ring header;
    uint64_t ticket;
};

/* Finds the ring of this process, or of the program that this launcher runs, and locks its slot for as long
 * as the tool lives. */
bool sw_client_open(struct sw_client *client, pid_t pid, struct sw_error *error);

bool sw_client_ask(struct sw_client *client, const struct sw_capture_request *request,
                   struct sw_error *error);
void sw_client_withdraw(const struct sw_client *client);

/* SW_SLOT_IDLE until this client's request has been noticed. The refusal ends with a NUL. */
struct sw_answer sw_client_answer(const struct sw_client *client);
