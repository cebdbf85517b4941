/* stdio reads a file through a table of functions inside glibc, so those reads reach no hook. Context: hook.
 */
#pragma once
#include <stdbool.h>

typedef void sw_stream_observer(int fd, void *text, long result);

/* From now on `observer` sees what each stream reads, before stdio does. Only the first call counts. False if
 * the table is not as expected. */
bool sw_observe_stream_reads(sw_stream_observer *observer);
