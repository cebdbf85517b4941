#include "tests/support/unit.h"

#include <unistd.h>

/* The rest of its layer would start an agent in this process. */
#include "agent/watch/record/trim.c" // NOLINT(bugprone-suspicious-include)
#include "analyzers/read/reader.h"
#include "tests/support/recording_builder.h"

#define SECONDS 600U
#define ROWS 20U
#define MAX_RECORDS 4096U

/* What the reader finds in a recording. */
struct contents {
    uint64_t size, records, newest_quiet_s;
    unsigned quiet, leading, evidence[3], of_kind[SW_RECORD_COUNT];
};

static const uint64_t incident_s[] = {100, 300};

static void build_second(struct sw_builder *builder, unsigned *seed)
{
    struct sw_sample_row rows[ROWS] = {0};
    SW_BUILD_STACK(builder, SW_FRAME(0, builder->stacks + 1));
    size_t count = 1 + pick(seed, ROWS);
    for (size_t i = 0; i < count; i++)
        rows[i].stack = i == 0 && pick(seed, 8) == 0 ? 1 + pick(seed, builder->stacks) : builder->stacks;
    sw_build_samples(builder, SW_EVENT_CPU, rows, count);
    sw_build_record(builder, SW_RECORD_COUNTERS, NULL, (uint8_t[8]){0}, 8);
}

static void build_incident(struct sw_builder *builder, uint32_t number, unsigned *seed)
{
    builder->incident = number;
    for (int i = 0; i < 10; i++)
        build_second(builder, seed);
    struct sw_incident_head head = {
        .phase = SW_PHASE_CAPTURED, .tripped_ns = builder->time_ns, .captured_ns = builder->time_ns};
    sw_build_record(builder, SW_RECORD_INCIDENT, &head, NULL, 0);
    builder->incident = 0;
}

static int build_file(unsigned seed)
{
    struct sw_builder builder;
    sw_builder_begin(&builder);
    sw_build_process(&builder, "myapp", 4242);
    sw_build_note(&builder, SW_NOTE_INFO, "kept for good");
    sw_build_record(&builder, SW_RECORD_HEAP, &(struct sw_heap_head){0}, NULL, 0);
    for (uint64_t second = 1; second <= SECONDS; second++) {
        builder.time_ns = second * SW_SECOND;
        build_second(&builder, &seed);
        for (uint32_t i = 0; i < 2; i++)
            if (second == incident_s[i])
                build_incident(&builder, i + 1, &seed);
    }
    int fd = sw_builder_file(&builder);
    sw_builder_free(&builder);
    return fd;
}

static void count_samples(struct contents *found, const struct sw_record *record, const bool *has_stack)
{
    for (size_t i = 0; i < record->row_count; i++) {
        struct sw_sample_row row;
        sw_record_row(record, i, &row);
        assert_true(has_stack[row.stack]);
    }
    if (record->incident)
        return;
    uint64_t second = record->time_ns / SW_SECOND;
    bool near = false;
    for (size_t i = 0; i < 2; i++)
        near |= second + 30 >= incident_s[i] && second <= incident_s[i] + 2;
    found->leading += near;
    found->quiet += !near;
    found->newest_quiet_s = near ? found->newest_quiet_s : second;
}

/* Also checks that every record is whole and comes after its stacks. */
static struct contents read_back(int fd)
{
    struct contents found = {.size = (uint64_t)lseek(fd, 0, SEEK_END)};
    bool has_stack[MAX_RECORDS] = {0};
    struct sw_reader *reader = sw_reader_adopt(dup(fd));
    struct sw_record record;
    enum sw_read_result result;
    while ((result = sw_reader_next(reader, &record)) == SW_READ_RECORD) {
        found.records++;
        found.of_kind[record.kind]++;
        if (record.kind == SW_RECORD_STACK)
            has_stack[((const struct sw_stack_head *)record.head)->id] = true;
        else
            found.evidence[record.incident]++;
        if (record.kind == SW_RECORD_SAMPLES)
            count_samples(&found, &record, has_stack);
    }
    assert_int_equal(result, SW_READ_END);
    assert_int_equal(sw_reader_status(reader)->damaged_bytes + sw_reader_status(reader)->cut_bytes, 0);
    sw_reader_close(reader);
    return found;
}

static struct contents trim_to(int fd, uint64_t wanted)
{
    struct contents before = read_back(fd);
    uint64_t size = before.size, removed = sw_trim_recording(fd, &size, wanted);
    struct contents after = read_back(fd);
    assert_int_equal(size, after.size);
    assert_int_equal(removed, before.records - after.records);
    assert_int_equal(
        after.of_kind[SW_RECORD_PROCESS] + after.of_kind[SW_RECORD_NOTE] + after.of_kind[SW_RECORD_HEAP], 3);
    return after;
}

static uint32_t generation_of(int fd)
{
    struct sw_file_header header;
    assert_int_equal(pread(fd, &header, sizeof header, 0), sizeof header);
    return header.generation;
}

TEST(a_file_that_fits_is_left_alone)
{
    int fd = build_file(1);
    struct contents whole = read_back(fd);
    assert_int_equal(trim_to(fd, whole.size).records, whole.records);
    assert_int_equal(generation_of(fd), 0);
    close(fd);
}

TEST(old_quiet_records_go_first_and_their_stacks_with_them)
{
    int fd = build_file(1);
    struct contents whole = read_back(fd), half = trim_to(fd, whole.size / 2);
    assert_in_range(half.size, whole.size / 3, whole.size / 2);
    assert_int_equal(half.newest_quiet_s, SECONDS);
    assert_int_equal(half.leading, whole.leading);
    assert_true(half.of_kind[SW_RECORD_STACK] < whole.of_kind[SW_RECORD_STACK]);
    assert_int_equal(generation_of(fd), 2);
    close(fd);
}

TEST(evidence_goes_last_oldest_first_and_whole)
{
    for (unsigned seed = 1; seed <= 20; seed++) {
        int fd = build_file(seed);
        struct contents whole = read_back(fd), left = whole;
        for (uint64_t wanted = whole.size; wanted > 1000;) {
            wanted = wanted * (50 + pick(&(unsigned){seed + (unsigned)wanted}, 45)) / 100;
            left = trim_to(fd, wanted);
            assert_true(left.size <= wanted / 4 * 5);
            assert_true(left.quiet == 0 || left.leading == whole.leading);
            assert_true(left.leading == 0 || left.evidence[1] == whole.evidence[1]);
            assert_true(left.evidence[1] == 0 || left.evidence[2] == whole.evidence[2]);
            for (size_t i = 1; i <= 2; i++)
                assert_true(left.evidence[i] == 0 || left.evidence[i] == whole.evidence[i]);
        }
        assert_int_equal(left.evidence[2], 0);
        close(fd);
    }
}

TEST(the_last_counters_outlast_all_that_can_go)
{
    int fd = build_file(1);
    assert_int_equal(trim_to(fd, 100).of_kind[SW_RECORD_COUNTERS], 1);
    close(fd);
}

TEST(calls_go_before_all_else_and_with_their_names)
{
    struct sw_builder builder;
    sw_builder_begin(&builder);
    sw_build_process(&builder, "myapp", 4242);
    for (unsigned seed = 1, i = 0; i < 100; i++) {
        build_second(&builder, &seed);
        sw_build_record(&builder, SW_RECORD_CALL_TARGETS, NULL, (char[800]){"pipe"}, 800);
        sw_build_record(&builder, SW_RECORD_CALLS, &(struct sw_calls_head){0},
                        (struct sw_call_row[ROWS]){{0}}, ROWS);
    }
    int fd = sw_builder_file(&builder);
    sw_builder_free(&builder);
    uint64_t size = read_back(fd).size;
    sw_trim_recording(fd, &size, size / 2);
    struct contents half = read_back(fd);
    assert_in_range(half.of_kind[SW_RECORD_CALLS], 20, 50);
    assert_int_equal(half.of_kind[SW_RECORD_CALL_TARGETS], half.of_kind[SW_RECORD_CALLS]);
    sw_trim_calls(fd, &size, 0);
    assert_int_equal(read_back(fd).of_kind[SW_RECORD_CALLS], 0);
    assert_int_equal(read_back(fd).of_kind[SW_RECORD_SAMPLES], 100);
    close(fd);
}

TEST(a_file_that_is_not_as_it_was_written_is_not_touched)
{
    int fd = build_file(1);
    uint64_t cut = read_back(fd).size - 4, size = cut;
    assert_int_equal(ftruncate(fd, (off_t)cut), 0);
    assert_int_equal(sw_trim_recording(fd, &size, cut / 2), 0);
    assert_int_equal(size, cut);
    assert_int_equal(generation_of(fd), 0);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_fits_is_left_alone),
        cmocka_unit_test(old_quiet_records_go_first_and_their_stacks_with_them),
        cmocka_unit_test(evidence_goes_last_oldest_first_and_whole),
        cmocka_unit_test(the_last_counters_outlast_all_that_can_go),
        cmocka_unit_test(calls_go_before_all_else_and_with_their_names),
        cmocka_unit_test(a_file_that_is_not_as_it_was_written_is_not_touched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
