/* Where the texts of settings are kept: once each, for the life of the process. Settings hold pointers to
 * them, so they are small, can be copied, and outlast a program that writes over its environment. Context:
 * hook, one thread at a time. */
#pragma once
#include <stddef.h>

/* A copy of the `length` bytes that ends in a NUL, or NULL if there is no room left. */
const char *sw_text_keep(const char *text, size_t length);

/* Makes room again. Every earlier copy becomes invalid. */
void sw_texts_forget(void);
