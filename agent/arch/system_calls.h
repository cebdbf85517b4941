/* The system calls in which threads commonly block. Context: tool. */
#pragma once
#include <stdbool.h>

struct sw_system_call {
    long number;
    const char *name;
    bool takes_descriptor; /* as its first argument, and its target is worth showing */
};

/* NULL for any other. */
const struct sw_system_call *sw_system_call(long number);
