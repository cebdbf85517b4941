/* Who this process is, taken down before the program can overwrite its arguments. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "agent/abi/records.h"

/* Context: hook. At start-up, and then in each child of fork. */
void sw_identity_init(char **arguments);
void sw_identity_forked(void);

/* Context: hook. */
const char *sw_program_name(void);
const struct sw_process_head *sw_process(void);
uint64_t sw_process_began_ns(void);

/* Context: watcher. Writes the PROCESS and SUPPRESS records. */
void sw_identity_write(void);
