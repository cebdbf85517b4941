/* A stand-in for a module's file, made of what a live process has loaded of it. Context: tool.
 * It has the exported symbols, the code and the unwind table; the loader maps no other symbols and no DWARF.
 */
#pragma once
#include "analyzers/read/elf/module.h"

/* The section that marks such a file. */
#define SW_LOADED_IMAGE_SECTION ".selfwatch.loaded"

/* Returns the descriptor of a file in memory, or -1, as when the process may not be traced. The caller checks
 * its build id. */
int sw_loaded_image_open(const struct sw_module *module);
