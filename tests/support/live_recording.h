/* Plays the writer of a recording that a test follows. Anything that fails aborts. */
#pragma once
#include "tests/support/recording_builder.h"

/* An empty file, locked as a writer locks it. Closing the descriptor is the writer's end. */
int sw_live_create(void);
/* A descriptor of the same file for a reader. */
int sw_live_open(int writer);
/* Makes the file hold the builder's first `size` bytes. */
void sw_live_write(int writer, const struct sw_builder *builder, size_t size);
/* Removes bytes `from` to `to` of what has been built, and sets the generation. */
void sw_builder_trim(struct sw_builder *builder, size_t from, size_t to, uint32_t generation);
