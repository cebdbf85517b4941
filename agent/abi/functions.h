/* How the tool tells the agent where the functions are that the user named. */
#pragma once
#include "agent/abi/records.h"

/* Set by the launcher: for each function "MODULE ADDRESS EVENT/", the two numbers in hex. */
#define SW_FUNCTIONS_VARIABLE "SELFWATCH_FUNCTIONS"
#define SW_BEGIN_EVENT "mark:begin"
#define SW_END_EVENT "mark:end"
#define SW_MAX_BREAKPOINTS 4 /* the processor's debug registers */

struct sw_function_place {
    uint64_t module;  /* its fingerprint */
    uint64_t address; /* in the file */
};

static inline uint64_t sw_module_fingerprint(const struct sw_module_head *module)
{
    uint64_t print = module->build_id_size ? 0 : module->file_mtime_ns * 31 + module->file_size;
    for (uint32_t i = 0; i < module->build_id_size && i < sizeof module->build_id; i++)
        print = print * 1000003 + module->build_id[i];
    return print;
}
