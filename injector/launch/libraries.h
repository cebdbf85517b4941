/* The files that a program starts with. Context: tool. */
#pragma once
#include "analyzers/base/memory.h"

typedef SW_ARRAY(char *) sw_paths;

/* The executable, then its libraries in the order that the loader searches. Runs none of their code. */
sw_paths sw_program_files(const char *executable);
void sw_paths_free(sw_paths *paths);
