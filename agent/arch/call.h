/* What a call instruction looks like, and what it leaves behind. Context: signal. */
#pragma once
#include <stdbool.h>

#include "agent/arch/machine.h"

#define SW_MAX_CALL_SIZE 7U

/* Whether `code`, the bytes before `address`, ends with a call. For a direct call, sets *target. */
bool sw_code_ends_in_call(const uint8_t code[SW_MAX_CALL_SIZE], uintptr_t address, uintptr_t *target);

/* Where the caller's return address is stored for as long as the call lasts. */
uintptr_t sw_return_address_slot(const struct sw_caller *caller);

/* Turns the registers at a function's first instruction into its caller's. `top` is the word at the stack
 * pointer. */
void sw_registers_undo_call(struct sw_registers *registers, uintptr_t top);
