/* Logs an I/O call that has returned, and keeps errno. Context: hook. */
#pragma once
#include "agent/core/calls/io_calls.h"
#include "agent/core/calls/open_calls.h"

/* What only the hook knows. */
struct sw_io_facts {
    enum sw_call_function function;
    uint64_t bytes;   /* asked for; or the size of `peer` */
    const void *peer; /* of connect */
    uint32_t target;  /* of close, which forgets it */
};

/* `marked` is what sw_call_begin was given, with its tag. */
void sw_io_log(struct sw_thread *self, const struct sw_io_call *call, const struct sw_call *marked,
               const struct sw_io_facts *facts, int64_t result);
