/* Gathers calls into CALLS records, within their share of the disk. Context: watcher. */
#pragma once
#include "agent/core/calls/call_log.h"

void sw_call_writer_begin(void);

/* `name` is "" if the call's target is an index. With no room on the disk the call is counted as lost, unless
 * it is `needed` to tell of a blocked one. */
void sw_call_write(const struct sw_logged_call *call, const char *name, bool needed);

/* Makes a record of the calls so far, and of the losses. */
void sw_call_writer_close(void);
