/* Which of the program's descriptors are connections that are in use: those that have been read or written
 * lately, and those that it accepted and is waiting on. Context: watcher. */
#pragma once
#include "analyzers/detect/pile.h"

/* Sorts the descriptors that were opened since `opened_ns`. Use counts from `used_ns`, which is when the
 * caller's previous survey ended; a first survey only starts the count. This reads /proc for each descriptor.
 */
struct sw_pile_use sw_connections_survey(uint64_t opened_ns, uint64_t used_ns);
