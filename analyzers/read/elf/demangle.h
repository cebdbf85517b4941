/* Context: tool. */
#pragma once

#define SW_NAME_MAX 2048

/* A symbol as people write it: demangled if it is C++ or Rust, and without parameters, hash, ABI tags, symbol
 * version or the suffixes that compilers give to parts and copies of a function. A name that passes
 * SW_NAME_MAX is cut there and ends with "...". The caller frees the result. */
char *sw_plain_name(const char *symbol);
