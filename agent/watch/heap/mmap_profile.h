/* The mmap profile: the bytes that each stack maps or protects, and in how many calls. Context: watcher. */
#pragma once
#include "agent/watch/record/event_source.h"

extern const struct sw_event_source sw_source_mmap;
