/* Finds the recording of a ring's process, though whoever owns the ring chose what it says. Context: tool. */
#pragma once
#include "injector/serve/fleet.h"

/* Whether the process with the ring's pid has this very ring mapped. */
bool sw_maps_its_ring(const struct sw_member *member);

/* Returns the descriptor, or -1. Root first gives up its rights for good in favour of the process's user, so
 * that no file which the ring or the recording names can be read unless that user could read it. */
int sw_open_own_recording(const struct sw_member *member);
