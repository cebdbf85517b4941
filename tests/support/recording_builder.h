/* Builds recordings for tests, in memory. Anything that fails aborts.
 *
 *     struct sw_builder builder;
 *     sw_builder_begin(&builder);
 *     sw_build_process(&builder, "myapp", 4242);
 *     uint32_t stack = SW_BUILD_STACK(&builder, sw_build_frame(&builder, (void *)some_function));
 *     struct sw_recording *recording = sw_builder_load(&builder);
 */
#pragma once
#include "analyzers/read/recording.h"

struct sw_builder {
    uint8_t *bytes;
    size_t size;
    uint64_t time_ns;  /* stamped on each record; starts at one second, and is the test's to move */
    uint32_t incident; /* likewise; starts at 0 */
    uint64_t sequence; /* of the latest record */
    uint32_t modules, stacks;
    struct sw_map module_by_start;
};

void sw_builder_begin(struct sw_builder *builder);
void sw_builder_free(struct sw_builder *builder);

/* A record with this build's head and row sizes. `head` is NULL for a kind that has none. */
void sw_build_record(struct sw_builder *builder, enum sw_record_kind kind, const void *head, const void *rows,
                     size_t row_count);
/* A record as another version would write it. `shape` gives kind, head_size, row_size and rows. */
void sw_build_shaped(struct sw_builder *builder, struct sw_record_header shape, const void *head,
                     const void *rows);
void sw_build_bytes(struct sw_builder *builder, const void *bytes, size_t size);

/* A root process with a one-second interval, whose only argument is its name. */
void sw_build_process(struct sw_builder *builder, const char *program, uint32_t pid);
/* Returns the module's id. Its build id, size and time are the file's, if there is one. */
uint32_t sw_build_module(struct sw_builder *builder, const char *path);
/* The frame for a function or variable of the running test, whose module is recorded if it is new. */
uint64_t sw_build_frame(struct sw_builder *builder, const void *address);
/* Returns the stack's id. Frames are innermost first. */
uint32_t sw_build_stack(struct sw_builder *builder, const uint64_t *frames, size_t depth);
#define SW_BUILD_STACK(builder, ...)                         \
    sw_build_stack(builder, (const uint64_t[]){__VA_ARGS__}, \
                   sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
void sw_build_thread(struct sw_builder *builder, uint32_t tid, enum sw_thread_change change,
                     const char *name);
void sw_build_counters(struct sw_builder *builder, const uint64_t values[SW_COUNTER_COUNT]);
void sw_build_samples(struct sw_builder *builder, enum sw_event event, const struct sw_sample_row *rows,
                      size_t count);
void sw_build_note(struct sw_builder *builder, enum sw_note_kind kind, const char *text);
void sw_build_end(struct sw_builder *builder, enum sw_end_kind kind, int status);

/* Writes what has been built so far, replacing the file's contents. */
void sw_builder_save(const struct sw_builder *builder, const char *path);
/* A descriptor of a nameless file that holds what has been built so far. */
int sw_builder_file(const struct sw_builder *builder);
/* What has been built so far, read back as a finished recording. */
struct sw_recording *sw_builder_load(const struct sw_builder *builder);
