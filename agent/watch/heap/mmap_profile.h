/* The mmap profile: the bytes that each stack maps or protects, and in how many calls. Context: watcher. */
#pragma once
#include "agent/watch/totals/sources.h"

extern const struct sw_source sw_source_mmap;
