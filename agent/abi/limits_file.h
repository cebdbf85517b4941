/* A file in recordings/, from the first agent to record: {"max_disk": BYTES}. It tells whichever reporter
 * follows the run how much to keep. */
#pragma once
#include <stdbool.h>
#include <string.h>

#define SW_LIMITS_FILE "limits.json"

/* Whether a file in an incident's folder is of a type that reports have. Any other, such as the core that a
 * command dumped there, does not count towards max_disk and is never removed. */
static inline bool sw_is_report_file(const char *name)
{
    static const char types[][8] = {".txt", ".json", ".folded", ".svg", ".heap", ".diff", ".dot"};
    const char *type = strrchr(name, '.');
    for (size_t i = 0; type && i < sizeof types / sizeof *types; i++)
        if (strcmp(type, types[i]) == 0)
            return true;
    return name[0] == '.'; /* one that is being written */
}
