/* A flame graph's whole tree as the tables that flame_file.js reads. Context: tool. */
#pragma once
#include "analyzers/draw/flame_tree.h"

void sw_flame_write_tables(FILE *out, const struct sw_flame_tree *tree);
