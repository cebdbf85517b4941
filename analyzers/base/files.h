/* Opening files whose paths cannot be trusted. Context: tool. */
#pragma once

/* Opens a regular file for reading. Never opens a device or waits on a pipe: either gives -EINVAL.
 * Returns the descriptor or -errno. */
int sw_open_regular(const char *path);
