/* A file in recordings/, from the first agent to record: {"max_disk": BYTES}. It tells whichever reporter
 * follows the run how much to keep. */
#pragma once

#define SW_LIMITS_FILE "limits.json"
