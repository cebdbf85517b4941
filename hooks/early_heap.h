/* Blocks for whatever allocates while the agent is still looking for malloc. They are never freed. Context:
 * hook.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Zeroed, or NULL. */
void *sw_early_allocate(size_t size);
bool sw_is_early_block(const void *block);
size_t sw_early_size(const void *block);
