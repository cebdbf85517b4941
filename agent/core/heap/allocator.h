/* `allocator = mimalloc`: puts mimalloc beneath the hooks, in place of the C library's allocator.
 *
 * It is not preloaded. That would hand it `new` as well, out of the hooks' sight and with no bad_alloc, and
 * would force it on a child that has an allocator of its own. Context: hook, at start-up. */
#pragma once

/* Where the change would not be safe, leaves a note and the allocator as it was. */
void sw_allocator_use_mimalloc(void);
