/* What names a process's generated code: its perf map, or the names that the reporter saved from the map.
 * Context: tool. The reader library links this, so it uses no JSON. */
#pragma once
#include "analyzers/read/symbols.h"

/* Names the addresses, which must be sorted, from an open map, and gives the names to `symbols`. A negative
 * `map` names nothing. Returns false if the map is too large to use. */
bool sw_name_from_map(struct sw_symbols *symbols, const struct sw_recording *recording, int map,
                      sw_generated_names *names);

/* The same for all generated code in the recording's stacks, from its process's own map. */
bool sw_name_generated_code(struct sw_symbols *symbols, const struct sw_recording *recording);
/* For a recording that was opened by its path: the names saved beside it serve too. */
bool sw_name_generated_code_of_file(struct sw_symbols *symbols, const struct sw_recording *recording);
