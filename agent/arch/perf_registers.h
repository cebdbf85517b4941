/* The user registers in a sample of perf_event_open. Context: signal. */
#pragma once
#include "agent/arch/machine.h"

#define SW_PERF_REGISTER_COUNT (SW_REG_COUNT + 1) /* with the pc */

/* For perf_event_attr.sample_regs_user. */
uint64_t sw_perf_register_mask(void);

void sw_registers_of_perf(struct sw_registers *registers, const uint64_t values[SW_PERF_REGISTER_COUNT]);
