/* The crash incident of a process that was killed. It has no evidence. Its head's `value` is the signal, or 0
 * if nobody saw it, and its head has the flags below. run.json stores them. Context: tool. */
#pragma once

#define SW_DEATH_BY_OOM 0x100U
#define SW_DEATH_NOT_BY_OOM 0x200U
#define SW_DEATH_LOOKED_LATE 0x400U /* so the OOM killer's victim may have been another process */
