/* The launcher stands in for the program: it passes signals on, stops when it stops and ends as it ends.
 * Context: tool. Every signal must be blocked, in every thread. */
#pragma once
#include "injector/launch/witness.h"

/* Returns the program's wait status. */
int sw_forward_signals(pid_t program, struct sw_witness *witness);

/* Dies of the program's signal, or returns the status to exit with. */
int sw_end_like(int wait_status);
