/* Why a process aborts, in the words of its C library or its language's runtime. Every read is checked and
 * bounded, and none of the program's code is called. Context: watcher. */
#pragma once
#include <stdint.h>

/* Writes a LAST_WORDS record about sw_death, if there are any, as the incident's evidence. */
void sw_last_words_write(uint32_t incident);
