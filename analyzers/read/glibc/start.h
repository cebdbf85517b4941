/* How glibc starts a program. Context: tool. */
#pragma once

/* The entry point calls a function whose name begins like this, and that one leads to main. */
#define SW_GLIBC_START_FUNCTION "__libc_start_main"
