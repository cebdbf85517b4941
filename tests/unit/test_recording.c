#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/live_recording.h"

static struct sw_builder started(void)
{
    struct sw_builder builder;
    sw_builder_begin(&builder);
    sw_build_process(&builder, "myapp", 4242);
    return builder;
}

static struct sw_recording *finished(struct sw_builder *builder)
{
    struct sw_recording *recording = sw_builder_load(builder);
    sw_builder_free(builder);
    return recording;
}

static void build_snapshot(struct sw_builder *builder, uint32_t number, uint64_t bytes)
{
    sw_build_record(builder, SW_RECORD_HEAP, &(struct sw_heap_head){.number = number},
                    &(struct sw_heap_row){.bytes = bytes}, 1);
}

static void build_phase(struct sw_builder *builder, enum sw_incident_phase phase, double value)
{
    sw_build_record(builder, SW_RECORD_INCIDENT, &(struct sw_incident_head){.phase = phase, .value = value},
                    NULL, 0);
}

static uint64_t bytes_in(const struct sw_evidence *snapshot)
{
    assert_non_null(snapshot);
    return ((const struct sw_heap_row *)snapshot->rows)->bytes;
}

static bool publish(int writer, const struct sw_builder *builder, struct sw_recording *recording)
{
    sw_live_write(writer, builder, builder->size);
    return sw_recording_update(recording);
}

static void recording_holds_what_was_written(void **state)
{
    (void)state;
    struct sw_builder builder = started();
    uint32_t module = sw_build_module(&builder, "/absent/libshop.so");
    builder.stacks = UINT32_MAX - 1;
    uint32_t stack = SW_BUILD_STACK(&builder, SW_FRAME(module, 16), SW_FRAME(module, 32));
    sw_build_counters(&builder, (uint64_t[SW_COUNTER_COUNT]){[SW_COUNTER_LIVE_BYTES] = UINT64_MAX});
    sw_build_samples(&builder, SW_EVENT_ALLOC, &(struct sw_sample_row){.stack = stack, .weight = 7}, 1);
    sw_build_samples(&builder, SW_EVENT_COUNT, &(struct sw_sample_row){0}, 1);
    build_snapshot(&builder, 0, 100);
    build_snapshot(&builder, 0, 200);
    struct sw_recording *recording = finished(&builder);

    assert_int_equal(recording->process.head.pid, 4242);
    assert_string_equal(recording->process.executable, "/usr/bin/myapp");
    assert_int_equal(recording->process.arguments.count, 1);
    assert_string_equal(sw_recording_module(recording, module)->name, "libshop.so");
    assert_int_equal(sw_recording_stack(recording, stack)->frames[1], SW_FRAME(module, 32));
    assert_null(sw_recording_stack(recording, 0));
    assert_int_equal(recording->ticks.items->values[SW_COUNTER_LIVE_BYTES], UINT64_MAX);
    assert_int_equal(recording->samples[SW_EVENT_ALLOC].items->weight, 7);
    assert_int_equal(bytes_in(&recording->heap), 200);
    sw_recording_close(recording);
}

static void reused_tid_is_another_thread(void **state)
{
    (void)state;
    struct sw_builder builder = started();
    sw_build_thread(&builder, 7, SW_THREAD_STARTED, "myapp");
    sw_build_thread(&builder, 7, SW_THREAD_RENAMED, "sixteen-letters!");
    sw_build_thread(&builder, 7, SW_THREAD_ENDED, "");
    sw_build_thread(&builder, 7, SW_THREAD_STARTED, "audit");
    struct sw_recording *recording = finished(&builder);
    assert_int_equal(recording->threads.count, 2);
    assert_string_equal(recording->threads.items->name, "sixteen-letters!");
    assert_string_equal(sw_recording_thread(recording, 7)->name, "audit");
    sw_recording_close(recording);
}

static void incident_shows_its_latest_complete_evidence(void **state)
{
    (void)state;
    struct sw_builder builder = started();
    int writer = sw_live_create();
    struct sw_recording *recording = sw_recording_adopt(sw_live_open(writer), "live.swr");
    builder.incident = 3;
    build_snapshot(&builder, 1, 1); /* a suspicion that does not hold */
    build_snapshot(&builder, 1, 10);
    build_snapshot(&builder, 2, 20);
    assert_true(publish(writer, &builder, recording));
    assert_int_equal(recording->incidents.count, 0);

    build_phase(&builder, SW_PHASE_CAPTURED, 5);
    build_snapshot(&builder, 1, 30);
    publish(writer, &builder, recording);
    const struct sw_incident *incident = recording->incidents.items;
    const struct sw_evidence *first = sw_incident_evidence(incident, SW_RECORD_HEAP, NULL);
    assert_int_equal(bytes_in(first), 10);
    assert_int_equal(bytes_in(sw_incident_evidence(incident, SW_RECORD_HEAP, first)), 20);
    assert_null(sw_incident_evidence(incident, SW_RECORD_HELD_LOCKS, NULL));
    uint64_t revision = incident->revision;
    assert_false(sw_recording_update(recording));

    build_phase(&builder, SW_PHASE_CAPTURED, 6);
    build_phase(&builder, SW_PHASE_LEVELLED_OFF, 0);
    publish(writer, &builder, recording);
    incident = recording->incidents.items;
    assert_int_equal(recording->incidents.count, 1);
    assert_int_equal(incident->evidence.count, 1);
    assert_int_equal(bytes_in(incident->evidence.items), 30);
    assert_int_equal(incident->phase, SW_PHASE_LEVELLED_OFF);
    assert_true(incident->head.value == 6 && incident->revision > revision);
    close(writer);
    sw_recording_close(recording);
    sw_builder_free(&builder);
}

static void trimmed_data_leaves_memory_too(void **state)
{
    (void)state;
    struct sw_builder builder = started();
    int writer = sw_live_create();
    struct sw_recording *recording = sw_recording_adopt(sw_live_open(writer), "live.swr");
    size_t from = builder.size;
    sw_build_samples(&builder, SW_EVENT_CPU, (struct sw_sample_row[9]){{0}}, 9);
    size_t to = builder.size;
    builder.incident = 1;
    build_phase(&builder, SW_PHASE_CAPTURED, 1);
    publish(writer, &builder, recording);
    assert_int_equal(recording->samples[SW_EVENT_CPU].count, 9);
    uint64_t revision = recording->incidents.items->revision;

    sw_builder_trim(&builder, from, to, 2);
    assert_true(publish(writer, &builder, recording));
    assert_int_equal(recording->samples[SW_EVENT_CPU].count, 0);
    assert_int_equal(recording->incidents.items->revision, revision);
    assert_string_equal(recording->process.program, "myapp");
    assert_int_equal(recording->ending, SW_ENDING_RUNNING);
    close(writer);
    assert_true(sw_recording_update(recording) && recording->finished);
    sw_recording_close(recording);
    sw_builder_free(&builder);
}

static void expect_ending(const struct sw_builder *builder, enum sw_ending ending, int status)
{
    struct sw_recording *recording = sw_builder_load(builder);
    assert_int_equal(recording->ending, ending);
    assert_int_equal(recording->end_status, status);
    sw_recording_close(recording);
}

static void each_way_to_end_is_told_apart(void **state)
{
    (void)state;
    struct sw_builder builder = started();
    expect_ending(&builder, SW_ENDING_UNKNOWN, 0);
    sw_build_end(&builder, SW_END_EXEC, 0);
    expect_ending(&builder, SW_ENDING_EXEC, 0);
    sw_build_note(&builder, SW_NOTE_INFO, "still here");
    expect_ending(&builder, SW_ENDING_UNKNOWN, 0);
    sw_build_note(&builder, SW_NOTE_AGENT_OFF, "a seccomp filter");
    expect_ending(&builder, SW_ENDING_AGENT_OFF, 0);
    sw_build_end(&builder, SW_END_SIGNAL, 11);
    expect_ending(&builder, SW_ENDING_SIGNAL, 11);
    sw_builder_free(&builder);
}

static void build_random_record(struct sw_builder *builder, unsigned *seed)
{
    static uint8_t bytes[128 + 64 * 600];
    struct sw_record_header shape = {.kind = (uint16_t)(rand_r(seed) % (SW_RECORD_COUNT + 1)),
                                     .head_size = (uint16_t)(rand_r(seed) % 14 * 8),
                                     .row_size = (uint16_t)(1 + rand_r(seed) % 64),
                                     .rows = (uint32_t)(rand_r(seed) % 8 ? rand_r(seed) % 5 : 600)};
    for (size_t i = 0; i < 256; i++)
        bytes[i] = (uint8_t)(rand_r(seed) % 4 ? 0 : rand_r(seed));
    builder->incident = (uint32_t)rand_r(seed) % 3;
    sw_build_shaped(builder, shape, bytes, bytes + 128);
}

static void random_records_keep_the_promised_bounds(void **state)
{
    (void)state;
    for (unsigned round = 0; round < 100; round++) {
        struct sw_builder builder;
        unsigned seed = round;
        sw_builder_begin(&builder);
        for (int i = 0; i < 100; i++)
            build_random_record(&builder, &seed);
        struct sw_recording *recording = finished(&builder);
        assert_int_equal(recording->status.records + recording->status.unknown_records, 100);
        SW_EACH(stack, &recording->stacks) {
            assert_in_range(stack->depth, 0, SW_STACK_MAX_FRAMES);
            assert_ptr_equal(sw_recording_stack(recording, stack->id), stack);
        }
        SW_EACH(module, &recording->modules)
            assert_in_range(module->head.build_id_size, 0, sizeof module->head.build_id);
        SW_EACH(incident, &recording->incidents)
            assert_in_range(incident->phase, 0, SW_PHASE_LEVELLED_OFF);
        sw_recording_close(recording);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recording_holds_what_was_written),
        cmocka_unit_test(reused_tid_is_another_thread),
        cmocka_unit_test(incident_shows_its_latest_complete_evidence),
        cmocka_unit_test(trimmed_data_leaves_memory_too),
        cmocka_unit_test(each_way_to_end_is_told_apart),
        cmocka_unit_test(random_records_keep_the_promised_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
