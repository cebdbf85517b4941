/* Puts index.html together. Context: tool. */
#pragma once
#include "analyzers/page/parts.h"

/* Leaves out what does not fit in `room` bytes, least important first, and says so. The verdict is written
 * whatever the room. */
void sw_page_write_document(FILE *out, const struct sw_reporter *reporter, const json_t *summary,
                            const sw_page_process_list *processes, size_t room);
