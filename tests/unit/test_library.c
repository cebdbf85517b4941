/* libselfwatch-reader, through its public header. */
#include "tests/support/unit.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/abi/notices.h"
#include "analyzers/library/selfwatch-reader.h"
#include "tests/support/live_recording.h"

#define EVENT(type) SELFWATCH_EVENT_##type

/* Allocations of the code under test fail from this many on; never while it is negative. */
static long allocations_left = -1;

static bool may_allocate(void)
{
    return allocations_left < 0 || (allocations_left > 0 && allocations_left--);
}

#define RATIONED(result, name, parameters, ...)                  \
    result real_##name parameters __asm__("__real_" #name);      \
    result rationed_##name parameters __asm__("__wrap_" #name);  \
    result rationed_##name parameters                            \
    {                                                            \
        return may_allocate() ? real_##name(__VA_ARGS__) : NULL; \
    }
RATIONED(void *, malloc, (size_t size), size)
RATIONED(void *, calloc, (size_t count, size_t size), count, size)
RATIONED(void *, reallocarray, (void *block, size_t count, size_t size), block, count, size)
RATIONED(char *, strdup, (const char *text), text)

static struct selfwatch_reader *open_file(int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return selfwatch_reader_open(path);
}

static void begin(struct sw_builder *builder)
{
    sw_builder_begin(builder);
    sw_build_process(builder, "myapp", 4242);
}

static int finish(struct sw_builder *builder)
{
    int fd = sw_builder_file(builder);
    sw_builder_free(builder);
    return fd;
}

static struct selfwatch_reader *keep_all(struct sw_builder *builder)
{
    int fd = finish(builder);
    struct selfwatch_reader *reader = open_file(fd);
    selfwatch_reader_keep(reader, EVENT(ALL));
    selfwatch_reader_keep(reader, EVENT(CALL_ENTRY));
    selfwatch_reader_keep(reader, EVENT(CALL_EXIT));
    assert_int_equal(selfwatch_reader_process(reader), SELFWATCH_READER_OK);
    close(fd);
    return reader;
}

static void build_sample(struct sw_builder *builder, uint32_t stack)
{
    struct sw_sample_row row = {builder->time_ns, stack, stack, .tid = 7};
    sw_build_samples(builder, SW_EVENT_CPU, &row, 1);
}

static void build_calls(struct sw_builder *builder, struct sw_calls_head head, const char *target,
                        const struct sw_call_row *rows, size_t count)
{
    if (target)
        sw_build_record(builder, SW_RECORD_CALL_TARGETS, NULL, target, strlen(target) + 1);
    sw_build_record(builder, SW_RECORD_CALLS, &head, rows, count);
}

static void build_meter(struct sw_builder *builder, const char *name, double level)
{
    struct sw_meter_name row = {.type = SW_METER_GAUGE};
    snprintf(row.name, sizeof row.name, "%s", name);
    sw_build_record(builder, SW_RECORD_METER_NAMES, NULL, &row, 1);
    uint8_t entry[SW_METER_ENTRY_MAX];
    size_t size = sw_meter_put(entry, SW_METER_GAUGE, &(struct sw_meter_value){.level = level});
    sw_build_record(builder, SW_RECORD_METERS, &(struct sw_meters_head){0}, entry, size);
}

static void build_variety(struct sw_builder *builder, uint64_t frame)
{
    uint32_t stack = SW_BUILD_STACK(builder, frame, SW_FRAME(0, 0x1000));
    sw_build_thread(builder, 7, SW_THREAD_FOUND, "first");
    build_sample(builder, stack);
    sw_build_thread(builder, 7, SW_THREAD_RENAMED, "sixteen letters!");
    builder->time_ns += 10;
    sw_build_thread(builder, 7, SW_THREAD_ENDED, "");
    builder->time_ns += 10;
    sw_build_thread(builder, 7, SW_THREAD_STARTED, "second");
    build_sample(builder, stack);
    sw_build_counters(builder, (uint64_t[SW_COUNTER_COUNT]){[SW_COUNTER_IO_CALLS] = UINT64_MAX - 1});
    build_meter(builder, "queue", -2.5);
    sw_build_record(builder, SW_RECORD_PAUSES, &(struct sw_pauses_head){0},
                    &(struct sw_pause_row){.length_ns = 9, .cause = SW_PAUSE_FORK, .stack = stack}, 1);
    build_calls(builder, (struct sw_calls_head){0}, "/etc/motd",
                &(struct sw_call_row){stack, 7, 1, 2, .target = 1, .phase = SW_CALL_BLOCKED}, 1);
    builder->incident = 3;
    sw_build_record(builder, SW_RECORD_RULE_TRIPPED,
                    &(struct sw_rule_head){.name = "long", .counter = "queue"}, "", 1);
    for (int phase = SW_PHASE_CAPTURED; phase <= SW_PHASE_ENDED; phase++)
        sw_build_record(builder, SW_RECORD_INCIDENT,
                        &(struct sw_incident_head){.kind = SW_INCIDENT_RULE, .phase = (uint16_t)phase}, NULL,
                        0);
    builder->incident = 0;
    sw_build_note(builder, SW_NOTE_FEATURE_OFF, "no timers");
    sw_build_end(builder, SW_END_EXEC, 0);
    sw_build_end(builder, SW_END_EXIT, 3);
}

#define FIRST(type) selfwatch_reader_event(reader, EVENT(type), 0)

TEST(kept_events_hold_what_was_recorded)
{
    struct sw_builder builder;
    begin(&builder);
    build_variety(&builder, sw_build_frame(&builder, (void *)build_variety));
    struct selfwatch_reader *reader = keep_all(&builder);
    const struct selfwatch_process *process = FIRST(ALL)->process;
    assert_int_equal(FIRST(ALL)->type, EVENT(PROCESS));
    assert_string_equal(process->command_line, "myapp");
    assert_string_equal(FIRST(THREAD_FOUND)->thread->name, "first");
    assert_string_equal(FIRST(THREAD_RENAME)->thread->name, "sixteen letters!");
    assert_int_equal(selfwatch_reader_count(reader, EVENT(COUNTERS)), 1);
    assert_int_equal(selfwatch_reader_counter(FIRST(COUNTERS), "io_calls")->exact, UINT64_MAX - 1);
    assert_true(selfwatch_reader_counter(FIRST(COUNTERS), "queue")->value == -2.5);
    assert_null(selfwatch_reader_counter(FIRST(COUNTERS), "nothing"));
    assert_string_equal(FIRST(PAUSE)->pause->cause, "fork");
    assert_string_equal(FIRST(UNPAIRED_ENTRY)->call->target, "/etc/motd");
    assert_string_equal(FIRST(UNPAIRED_ENTRY)->call->reason, "blocked");
    const struct selfwatch_incident_event *ended =
        selfwatch_reader_event(reader, EVENT(INCIDENT), 1)->incident;
    assert_string_equal(ended->status, "ended");
    assert_string_equal(ended->rule, "long");
    assert_string_equal(FIRST(NOTE)->note->text, "no timers");
    assert_int_equal(selfwatch_reader_count(reader, EVENT(END)), 1);
    assert_int_equal(FIRST(END)->end->status, 3);
    assert_int_equal(selfwatch_reader_lost(reader, NULL), 0);

    const uint64_t *frames = FIRST(SAMPLE)->stack->frames;
    assert_ptr_equal(selfwatch_reader_module(process, SELFWATCH_FRAME_MODULE(frames[0])),
                     FIRST(MODULE)->module);
    assert_string_equal(selfwatch_reader_resolve(process, frames[0], 0)->function, "build_variety");
    assert_non_null(strstr(selfwatch_reader_resolve(process, frames[0], SELFWATCH_RESOLVE_LINES)->file,
                           "test_library.c"));
    assert_string_equal(selfwatch_reader_resolve(process, frames[1], 0)->function, "[generated]");
    selfwatch_reader_close(reader);
}

static int append_thread_name(const struct selfwatch_event *event, void *context)
{
    char *names = context;
    snprintf(names + strlen(names), 32, "%s;",
             selfwatch_reader_thread(event->process, event->tid, event->time_ns)->name);
    return 0;
}

static int count_event(const struct selfwatch_event *event, void *count)
{
    (void)event;
    ++*(size_t *)count;
    return 0;
}

struct live {
    struct sw_builder builder;
    int writer;
    unsigned idles;
};

static int write_more(const struct selfwatch_event *event, void *context)
{
    struct live *live = context;
    assert_string_equal(event->end->how, "exit");
    build_sample(&live->builder, 1);
    sw_live_write(live->writer, &live->builder, live->builder.size);
    return 0;
}

TEST(a_second_pass_knows_the_threads_and_stops_where_the_first_did)
{
    struct live live = {.writer = sw_live_create()};
    begin(&live.builder);
    build_variety(&live.builder, 1);
    sw_live_write(live.writer, &live.builder, live.builder.size);
    char names[128] = "";
    struct selfwatch_reader *reader = open_file(live.writer);
    selfwatch_reader_on(reader, EVENT(END), write_more, &live);
    selfwatch_reader_on_second_pass(reader, EVENT(SAMPLE), append_thread_name, names);
    assert_int_equal(selfwatch_reader_process(reader), SELFWATCH_READER_OK);
    assert_string_equal(names, "sixteen letters!;second;");
    selfwatch_reader_close(reader);
    close(live.writer);
    sw_builder_free(&live.builder);
}

static int count_and_cancel(const struct selfwatch_event *event, void *count)
{
    return !count_event(event, count);
}

TEST(a_callback_cancels_and_misuse_is_refused)
{
    struct sw_builder builder;
    begin(&builder);
    build_variety(&builder, 1);
    int fd = finish(&builder);
    size_t count = 0;
    struct selfwatch_reader *reader = open_file(fd);
    selfwatch_reader_on(reader, EVENT(SAMPLE), count_and_cancel, &count);
    selfwatch_reader_on(reader, EVENT(SAMPLE), count_event, &count);
    selfwatch_reader_on_second_pass(reader, EVENT(ALL), count_event, &count);
    assert_int_equal(selfwatch_reader_process(reader), SELFWATCH_READER_CANCELLED);
    assert_int_equal(count, 1);
    assert_int_equal(selfwatch_reader_process(reader), SELFWATCH_READER_MISUSE);
    selfwatch_reader_close(reader);

    reader = open_file(fd);
    selfwatch_reader_keep(reader, (enum selfwatch_event_type)99);
    assert_int_equal(selfwatch_reader_process(reader), SELFWATCH_READER_MISUSE);
    assert_non_null(strstr(selfwatch_reader_error(reader), "99"));
    selfwatch_reader_close(reader);
    close(fd);
}

/* Every way that a call can be written, with other threads' calls in between. */
TEST(calls_are_paired_as_a_model_says)
{
    enum { THREADS = 9, STEPS = 3000 };
    unsigned seed = 1;
    struct sw_call_row open[THREADS] = {0};
    size_t expected[EVENT(CALL_EXIT) + 1] = {0};
    struct sw_calls_head head = {0};
    struct sw_builder builder;
    begin(&builder);
    uint32_t stack = SW_BUILD_STACK(&builder, 1);
    for (uint32_t step = 1; step <= STEPS; step++) {
        uint32_t tid = pick(&seed, THREADS);
        struct sw_call_row row = open[tid];
        bool is_new = !row.serial;
        if (is_new)
            row = (struct sw_call_row){
                stack,          tid,         step,
                .serial = step, .target = 1, .wait_kind = pick(&seed, 2) ? SW_WAIT_READ : SW_WAIT_MUTEX};
        else
            row.stack = row.target = 0;
        row.phase = (uint8_t)pick(&seed, SW_CALL_OUTLASTED + 1);
        row.exit_ns = step + 1;
        if (is_new && row.phase == SW_CALL_RETURNED && pick(&seed, 4) == 0)
            row.entry_ns = 0;
        build_calls(&builder, head, row.target ? "peer" : NULL, &row, 1);
        head.calls_before += row.phase != SW_CALL_BLOCKED;
        open[tid] = row.phase == SW_CALL_BLOCKED ? row : (struct sw_call_row){0};
        expected[EVENT(CALL_ENTRY)] += is_new && row.entry_ns;
        expected[EVENT(CALL_EXIT)] += row.phase == SW_CALL_RETURNED;
        expected[EVENT(UNPAIRED_ENTRY)] += row.phase > SW_CALL_BLOCKED;
        if (row.phase == SW_CALL_RETURNED)
            expected[!row.entry_ns                   ? EVENT(UNPAIRED_EXIT)
                     : row.wait_kind == SW_WAIT_READ ? EVENT(IO_CALL)
                                                     : EVENT(LOCK_WAIT)]++;
    }
    for (size_t tid = 0; tid < THREADS; tid++)
        expected[EVENT(UNPAIRED_ENTRY)] += open[tid].serial != 0;
    struct selfwatch_reader *reader = keep_all(&builder);
    for (enum selfwatch_event_type type = EVENT(IO_CALL); type <= EVENT(CALL_EXIT); type++) {
        assert_true(expected[type] > 0);
        assert_int_equal(selfwatch_reader_count(reader, type), expected[type]);
        for (size_t i = 0; i < expected[type]; i++) {
            const struct selfwatch_event *event = selfwatch_reader_event(reader, type, i);
            assert_string_equal(event->call->target, "peer");
            assert_int_equal(event->stack->id, stack);
            assert_int_equal(event->call->entry_ns, event->call->entry_ns ? event->call->serial : 0);
        }
    }
    assert_int_equal(selfwatch_reader_lost(reader, NULL), 0);
    selfwatch_reader_close(reader);
}

TEST(every_loss_is_told)
{
    struct sw_builder builder;
    begin(&builder);
    build_calls(&builder, (struct sw_calls_head){.lost_io_calls = 5}, NULL,
                &(struct sw_call_row){0, 7, 1, 2, .phase = SW_CALL_BLOCKED}, 1);
    size_t start = builder.size;
    uint32_t stack = SW_BUILD_STACK(&builder, 1);
    size_t damaged = builder.size - start;
    builder.bytes[builder.size - 1] ^= 1;
    build_sample(&builder, stack);
    sw_build_shaped(&builder, (struct sw_record_header){.kind = 999}, NULL, NULL);
    build_calls(&builder, (struct sw_calls_head){0, 2, .lost_before = 5, .calls_before = 11}, NULL, NULL, 0);
    for (uint64_t lost = 3; lost <= 4; lost++)
        sw_build_counters(&builder, (uint64_t[SW_COUNTER_COUNT]){[SW_COUNTER_LOST_SAMPLES] = lost});
    sw_build_end(&builder, SW_END_EXIT, 0);
    builder.size -= 7;
    struct selfwatch_reader *reader = keep_all(&builder);
    const struct selfwatch_loss_event losses[] = {
        {"lost_io_calls", 5, ""},   {"damaged_bytes", damaged, ""}, {"missing_records", 1, ""},
        {"missing_stacks", 1, ""},  {"unknown_records", 1, ""},     {"missing_calls", 11, ""},
        {"lost_lock_waits", 2, ""}, {"lost_samples", 4, ""},        {"cut_bytes", 41, ""}};
    uint64_t sum = 0, told = 0;
    for (size_t i = 0; i < SW_COUNT_OF(losses); i++) {
        assert_int_equal(selfwatch_reader_lost(reader, losses[i].kind), losses[i].count);
        sum += losses[i].count;
    }
    for (size_t i = 0; i < selfwatch_reader_count(reader, EVENT(LOSS)); i++)
        told += selfwatch_reader_event(reader, EVENT(LOSS), i)->loss->count;
    assert_int_equal(told, sum);
    assert_null(FIRST(SAMPLE)->stack);
    assert_string_equal(FIRST(UNPAIRED_ENTRY)->call->reason, "lost");
    assert_string_equal(FIRST(END)->end->how, "unknown");
    selfwatch_reader_close(reader);
}

/* A sample's weight is its stack's id, which is also each of its frames. */
static int check_stack(const struct selfwatch_event *event, void *count)
{
    assert_non_null(event->stack);
    assert_int_equal(event->stack->depth, 1 + event->sample->weight % 5);
    for (size_t i = 0; i < event->stack->depth; i++)
        assert_int_equal(event->stack->frames[i], event->sample->weight);
    return count_event(event, count);
}

static void build_stacks(struct sw_builder *builder, uint32_t count)
{
    struct sw_builder one = *builder; /* the builder copies all its bytes for each record */
    builder->bytes = sw_resize(builder->bytes, builder->size + (size_t)count * 128, 1);
    for (one.bytes = NULL; count--; builder->size += one.size) {
        uint64_t id = one.stacks + 1;
        one.size = 0;
        sw_build_stack(&one, (uint64_t[]){id, id, id, id, id}, 1 + id % 5);
        if (id % 1000 == 0)
            sw_build_bytes(&one, "damage", 7);
        memcpy(builder->bytes + builder->size, one.bytes, one.size);
    }
    free(one.bytes);
    builder->stacks = one.stacks;
    builder->sequence = one.sequence;
}

static void build_samples_of_any_stack(struct sw_builder *builder, unsigned seed, size_t count)
{
    struct sw_sample_row *rows = sw_alloc(count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i].weight = rows[i].stack = 1 + pick(&seed, builder->stacks);
    sw_build_samples(builder, SW_EVENT_CPU, rows, count);
    free(rows);
}

TEST(any_of_more_stacks_than_the_cache_and_the_index_hold_is_found)
{
    struct sw_builder builder;
    begin(&builder);
    build_stacks(&builder, 300000);
    build_samples_of_any_stack(&builder, 1, 20000);
    int fd = finish(&builder);
    size_t count = 0;
    struct selfwatch_reader *reader = open_file(fd);
    selfwatch_reader_on(reader, EVENT(SAMPLE), check_stack, &count);
    assert_int_equal(selfwatch_reader_process(reader), SELFWATCH_READER_OK);
    assert_int_equal(count, 20000);
    selfwatch_reader_close(reader);
    close(fd);
}

#define NOTE_SIZE 56

/* The trim moves every stack, and takes a note that was read and one that was not. */
static int grow_and_trim(void *context)
{
    struct live *live = context;
    struct sw_builder *builder = &live->builder;
    if (live->idles++) {
        close(live->writer);
        return 0;
    }
    sw_build_note(builder, SW_NOTE_INFO, "unread");
    sw_builder_trim(builder, builder->size - NOTE_SIZE, builder->size, 2);
    struct sw_record_header first;
    memcpy(&first, builder->bytes + sizeof(struct sw_file_header), sizeof first);
    size_t second = sizeof(struct sw_file_header) + first.size;
    sw_builder_trim(builder, second, second + NOTE_SIZE, 2);
    build_samples_of_any_stack(builder, 2, 1000);
    sw_build_end(builder, SW_END_EXIT, 0);
    sw_live_write(live->writer, builder, builder->size);
    return 0;
}

TEST(a_follower_goes_through_a_trim_to_the_end)
{
    struct live live = {.writer = sw_live_create()};
    begin(&live.builder);
    sw_build_note(&live.builder, SW_NOTE_INFO, "read");
    build_stacks(&live.builder, 100000);
    build_samples_of_any_stack(&live.builder, 1, 1000);
    sw_live_write(live.writer, &live.builder, live.builder.size);
    int fd = sw_live_open(live.writer);
    size_t samples = 0, ends = 0;
    struct selfwatch_reader *reader = open_file(fd);
    selfwatch_reader_on(reader, EVENT(SAMPLE), check_stack, &samples);
    selfwatch_reader_on(reader, EVENT(END), count_event, &ends);
    selfwatch_reader_follow(reader, grow_and_trim, &live);
    assert_int_equal(selfwatch_reader_process(reader), SELFWATCH_READER_OK);
    assert_int_equal(samples, 2000);
    assert_int_equal(ends, 1);
    assert_int_equal(selfwatch_reader_lost(reader, "trimmed_records"), 1);
    selfwatch_reader_close(reader);
    close(fd);
    sw_builder_free(&live.builder);
}

static void *cancel_reader(void *reader)
{
    selfwatch_reader_cancel(reader);
    return NULL;
}

static int cancel_from_a_thread(void *reader)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, cancel_reader, reader) || pthread_join(thread, NULL);
}

TEST(an_idle_follower_can_be_cancelled)
{
    int writer = sw_live_create();
    struct selfwatch_reader *reader = open_file(writer);
    selfwatch_reader_follow(reader, cancel_from_a_thread, reader);
    assert_int_equal(selfwatch_reader_process(reader), SELFWATCH_READER_CANCELLED);
    selfwatch_reader_close(reader);
    close(writer);
}

static int resolve_frames(const struct selfwatch_event *event, void *context)
{
    (void)context;
    for (size_t i = 0; event->stack && i < event->stack->depth; i++)
        selfwatch_reader_resolve(event->process, event->stack->frames[i], SELFWATCH_RESOLVE_LINES);
    return 0;
}

/* Under the sanitizers this also shows that nothing is leaked, but for what symbols were half loaded. */
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));

static void run_out_of_memory_at_each_step(int fd, bool resolves)
{
    int result = SELFWATCH_READER_NO_MEMORY;
    long allowed = 0;
    for (; result == SELFWATCH_READER_NO_MEMORY; allowed += 1 + allowed / 200) {
        size_t count = 0;
        allocations_left = allowed;
        struct selfwatch_reader *reader = open_file(fd);
        selfwatch_reader_keep(reader, EVENT(ALL));
        selfwatch_reader_on_second_pass(reader, EVENT(ALL), resolves ? resolve_frames : count_event, &count);
        result = selfwatch_reader_process(reader);
        allocations_left = -1;
        assert_string_equal(selfwatch_reader_error(reader), result ? "out of memory" : "");
        assert_true(result || (FIRST(END) && selfwatch_reader_lost(reader, NULL) == 0));
        selfwatch_reader_close(reader);
    }
    assert_true(allowed > 40);
}

TEST(running_out_of_memory_is_a_result)
{
    struct sw_builder builder;
    begin(&builder);
    build_variety(&builder,
                  SW_FRAME(sw_build_module(&builder, SW_TEST_BUILD "/tests/programs/known_calls"), 0x1200));
    int fd = finish(&builder);
    run_out_of_memory_at_each_step(fd, false);
    if (__lsan_disable)
        __lsan_disable();
    run_out_of_memory_at_each_step(fd, true);
    if (__lsan_enable)
        __lsan_enable();
    close(fd);
}

static void a_change_of_severity_keeps_the_status(void **state)
{
    (void)state;
    struct sw_builder builder;
    begin(&builder);
    builder.incident = 1;
    const struct sw_incident_head heads[] = {
        {.phase = SW_PHASE_CAPTURED},
        {.phase = SW_PHASE_LEVELLED_OFF},
        {.phase = SW_PHASE_RECLASSIFIED, .notice = SW_NOTICE_LEVELLED_OFF}};
    for (size_t i = 0; i < 3; i++)
        sw_build_record(&builder, SW_RECORD_INCIDENT, &heads[i], NULL, 0);
    struct selfwatch_reader *reader = keep_all(&builder);
    const struct selfwatch_incident_event *before =
        selfwatch_reader_event(reader, EVENT(INCIDENT), 1)->incident;
    const struct selfwatch_incident_event *after =
        selfwatch_reader_event(reader, EVENT(INCIDENT), 2)->incident;
    assert_string_equal(before->severity, "problem");
    assert_string_equal(after->severity, "notice");
    assert_string_equal(after->status, "levelled-off");
    assert_true(after->reclassified && !before->reclassified);
    selfwatch_reader_close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kept_events_hold_what_was_recorded),
        cmocka_unit_test(a_second_pass_knows_the_threads_and_stops_where_the_first_did),
        cmocka_unit_test(a_callback_cancels_and_misuse_is_refused),
        cmocka_unit_test(calls_are_paired_as_a_model_says),
        cmocka_unit_test(a_change_of_severity_keeps_the_status),
        cmocka_unit_test(every_loss_is_told),
        cmocka_unit_test(any_of_more_stacks_than_the_cache_and_the_index_hold_is_found),
        cmocka_unit_test(a_follower_goes_through_a_trim_to_the_end),
        cmocka_unit_test(an_idle_follower_can_be_cancelled),
        cmocka_unit_test(running_out_of_memory_is_a_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
