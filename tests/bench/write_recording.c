/* write_recording FILE SAMPLES: a recording of CPU samples, with a new stack of 12 to 35 frames for every 50.
 * link: sw_test_support sw_unit
 */
#include "tests/bench/bench.h"
#include "tests/support/recording_builder.h"

#define ROWS 1000
#define RECENT_STACKS 20000
#define THREADS 8
#define MAX_FRAMES 36

static uint32_t draw(uint32_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(state >> 33) % limit;
}

/* Real functions, so that there are names and lines to find. Stacks branch towards their inner end. */
static void add_stack(struct sw_builder *builder)
{
    const char *functions[] = {(void *)sw_builder_begin,
                               (void *)sw_builder_free,
                               (void *)sw_build_record,
                               (void *)sw_build_shaped,
                               (void *)sw_build_process,
                               (void *)sw_build_module,
                               (void *)sw_build_frame,
                               (void *)sw_build_stack,
                               (void *)sw_build_thread,
                               (void *)sw_build_samples,
                               (void *)sw_build_end,
                               (void *)sw_builder_save,
                               (void *)qsort,
                               (void *)fopen,
                               (void *)strtod,
                               (void *)snprintf};
    enum { COUNT = sizeof functions / sizeof *functions };
    static uint64_t starts[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        starts[i] = starts[i] ? starts[i] : sw_build_frame(builder, functions[i]);
    uint64_t frames[MAX_FRAMES];
    uint32_t depth = 12 + draw(MAX_FRAMES - 12);
    for (uint32_t i = 0; i < depth; i++)
        frames[i] = i < 6 ? starts[draw(COUNT)] + draw(8) : starts[(depth - i) % COUNT];
    sw_build_stack(builder, frames, depth);
}

/* The agent writes a stack again once it has forgotten it, so old ones are seldom used. */
static uint32_t pick_stack(uint32_t count)
{
    return count > RECENT_STACKS && draw(16) ? count - draw(RECENT_STACKS) : 1 + draw(count);
}

static void write_out(struct sw_builder *builder, FILE *file)
{
    if (!file || fwrite(builder->bytes, builder->size, 1, file) != 1 || fflush(file) != 0) {
        perror("write_recording");
        exit(1);
    }
    builder->size = 0;
}

int main(int argc, char **argv)
{
    long samples = number_argument(argc, argv, 2);
    FILE *file = fopen(argv[1], "w");
    struct sw_builder builder;
    sw_builder_begin(&builder);
    sw_build_process(&builder, "busy", 1000);
    for (uint32_t i = 0; i < THREADS; i++)
        sw_build_thread(&builder, 1000 + i, SW_THREAD_STARTED, "worker");
    for (long done = 0; done < samples; done += ROWS) {
        static struct sw_sample_row rows[ROWS];
        for (int i = 0; i < ROWS / 50; i++)
            add_stack(&builder);
        for (int i = 0; i < ROWS; i++)
            rows[i] = (struct sw_sample_row){.time_ns = builder.time_ns += 1000000,
                                             .weight = 1000000,
                                             .stack = pick_stack(builder.stacks),
                                             .tid = 1000 + draw(THREADS)};
        sw_build_samples(&builder, SW_EVENT_CPU, rows, ROWS);
        sw_build_counters(&builder, (uint64_t[SW_COUNTER_COUNT]){[SW_COUNTER_CPU_NS] = builder.time_ns});
        write_out(&builder, file);
    }
    sw_build_end(&builder, SW_END_EXIT, 0);
    write_out(&builder, file);
    fclose(file);
    sw_builder_free(&builder);
}
