/* Root must not parse files that another user could have written. Context: tool. */
#pragma once
#include <stdbool.h>
#include <sys/stat.h>

/* Root gives up its rights for good, and becomes the file's owner. Does nothing for any other user, or for a
 * file of root's. Returns false, with errno set, if the process may still have rights to give up. */
bool sw_become_owner(const struct stat *file);
