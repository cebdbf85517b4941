#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/live_recording.h"

#define NOTES 20

/* Notes of several sizes; note N, counted from 1, lies between ends[N - 1] and ends[N]. */
static void build_notes(struct sw_builder *builder, size_t ends[NOTES + 1])
{
    static const char text[] = "a text that is long enough to be cut at many places";
    sw_builder_begin(builder);
    ends[0] = builder->size;
    for (size_t i = 1; i <= NOTES; i++) {
        sw_build_note(builder, SW_NOTE_INFO, text + 2 * i);
        ends[i] = builder->size;
    }
}

static enum sw_read_result next(struct sw_reader *reader)
{
    struct sw_record record;
    return sw_reader_next(reader, &record);
}

static void expect_sequence(struct sw_reader *reader, uint64_t first, uint64_t last)
{
    for (uint64_t sequence = first; sequence <= last; sequence++) {
        struct sw_record record;
        assert_int_equal(sw_reader_next(reader, &record), SW_READ_RECORD);
        assert_int_equal(record.sequence, sequence);
    }
}

static struct sw_read_status read_to_end(struct sw_reader *reader)
{
    enum sw_read_result result;
    while ((result = next(reader)) == SW_READ_RECORD)
        continue;
    struct sw_read_status status = *sw_reader_status(reader);
    assert_int_equal(result, status.refusal[0] ? SW_READ_REFUSED : SW_READ_END);
    assert_int_equal(next(reader), result);
    assert_memory_equal(sw_reader_status(reader), &status, sizeof status);
    sw_reader_close(reader);
    return status;
}

static struct sw_read_status read_built(const struct sw_builder *builder)
{
    return read_to_end(sw_reader_adopt(sw_builder_file(builder)));
}

static void other_versions_heads_and_rows_fit_this_build(void **state)
{
    (void)state;
    uint64_t words[16];
    memset(words, 0x11, sizeof words);
    struct sw_builder builder;
    sw_builder_begin(&builder);
    sw_build_shaped(
        &builder,
        (struct sw_record_header){.kind = SW_RECORD_SAMPLES, .head_size = 64, .row_size = 64, .rows = 2},
        words, words);
    sw_build_shaped(&builder, (struct sw_record_header){.kind = 999, .head_size = 8}, words, NULL);
    sw_build_shaped(&builder, (struct sw_record_header){.kind = SW_RECORD_SAMPLES, .row_size = 8, .rows = 2},
                    NULL, words);
    struct sw_reader *reader = sw_reader_adopt(sw_builder_file(&builder));
    struct sw_record record;
    struct sw_sample_row row;

    assert_int_equal(sw_reader_next(reader, &record), SW_READ_RECORD);
    sw_record_row(&record, 1, &row);
    assert_memory_equal(&row, words, sizeof row);
    assert_int_equal(sw_reader_next(reader, &record), SW_READ_RECORD);
    sw_record_row(&record, 1, &row);
    assert_memory_equal(&row, &(struct sw_sample_row){.time_ns = words[1]}, sizeof row);
    assert_int_equal(((const struct sw_samples_head *)record.head)->event, 0);
    assert_int_equal(read_to_end(reader).unknown_records, 1);
    sw_builder_free(&builder);
}

static void file_cut_anywhere_gives_every_whole_record(void **state)
{
    (void)state;
    struct sw_builder builder;
    size_t ends[NOTES + 1];
    build_notes(&builder, ends);
    for (size_t whole = NOTES; builder.size >= ends[0]; builder.size--) {
        whole -= builder.size < ends[whole];
        struct sw_read_status status = read_built(&builder);
        assert_int_equal(status.records, whole);
        assert_int_equal(status.cut_bytes, builder.size - ends[whole]);
        assert_int_equal(status.damaged_bytes, 0);
    }
    sw_builder_free(&builder);
}

static void damage_to_any_byte_costs_one_record(void **state)
{
    (void)state;
    struct sw_builder builder;
    size_t ends[NOTES + 1];
    unsigned seed = 1;
    build_notes(&builder, ends);
    for (size_t at = ends[0], note = 1; at < builder.size; at++) {
        note += at == ends[note];
        uint8_t flip = (uint8_t)(1 + rand_r(&seed) % 255);
        builder.bytes[at] ^= flip;
        struct sw_read_status status = read_built(&builder);
        builder.bytes[at] ^= flip;
        assert_int_equal(status.records, NOTES - 1);
        assert_int_equal(status.damaged_bytes + status.cut_bytes, ends[note] - ends[note - 1]);
        assert_true(note == NOTES || status.cut_bytes == 0);
    }
    sw_builder_free(&builder);
}

static void records_are_found_after_junk_of_any_length(void **state)
{
    (void)state;
    static const uint8_t junk[66000];
    for (size_t size = 1; size < sizeof junk; size = size == 50 ? 65400 : size + 1) {
        struct sw_builder builder;
        sw_builder_begin(&builder);
        sw_build_bytes(&builder, junk, size);
        sw_build_note(&builder, SW_NOTE_INFO, "found");
        struct sw_read_status status = read_built(&builder);
        assert_int_equal(status.records, 1);
        assert_int_equal(status.damaged_bytes, size);
        sw_builder_free(&builder);
    }
}

/* Checking every one of these would take a terabyte of checksums. */
static void flood_of_false_headers_is_passed(void **state)
{
    (void)state;
    const size_t count = (16U << 20) / sizeof(struct sw_record_header);
    struct sw_record_header *headers = sw_alloc(count, sizeof *headers);
    for (size_t i = 0; i < count; i++)
        headers[i] = (struct sw_record_header){.size = 8U << 20, .mark = SW_RECORD_MARK};
    struct sw_builder builder;
    sw_builder_begin(&builder);
    sw_build_bytes(&builder, headers, count * sizeof *headers);
    sw_build_note(&builder, SW_NOTE_INFO, "found");
    struct sw_read_status status = read_built(&builder);
    assert_int_equal(status.records, 1);
    assert_int_equal(status.damaged_bytes, count * sizeof *headers);
    free(headers);
    sw_builder_free(&builder);
}

static void growing_file_is_followed_byte_by_byte(void **state)
{
    (void)state;
    struct sw_builder builder;
    size_t ends[NOTES + 1];
    build_notes(&builder, ends);
    int writer = sw_live_create();
    struct sw_reader *reader = sw_reader_adopt(sw_live_open(writer));
    for (size_t size = 0, note = 1; size < builder.size; size++) {
        sw_live_write(writer, &builder, size);
        if (size == ends[note]) {
            expect_sequence(reader, note, note);
            note++;
        }
        assert_int_equal(next(reader), SW_READ_NOT_YET);
        assert_int_equal(sw_reader_status(reader)->cut_bytes, 0);
    }
    close(writer);
    assert_int_equal(read_to_end(reader).cut_bytes, ends[NOTES] - ends[NOTES - 1] - 1);
    sw_builder_free(&builder);
}

static void record_that_the_writer_takes_back_is_not_damage(void **state)
{
    (void)state;
    struct sw_builder builder;
    size_t ends[NOTES + 1];
    build_notes(&builder, ends);
    int writer = sw_live_create();
    sw_live_write(writer, &builder, ends[2] - 8);
    struct sw_reader *reader = sw_reader_adopt(sw_live_open(writer));
    expect_sequence(reader, 1, 1);
    sw_builder_trim(&builder, ends[1], ends[NOTES - 1], 0);
    sw_live_write(writer, &builder, builder.size);
    expect_sequence(reader, NOTES, NOTES);
    close(writer);
    assert_int_equal(read_to_end(reader).damaged_bytes, 0);
    sw_builder_free(&builder);
}

static void follower_goes_on_after_a_trim_without_repeats(void **state)
{
    (void)state;
    struct sw_builder builder;
    size_t ends[NOTES + 1];
    build_notes(&builder, ends);
    int writer = sw_live_create();
    sw_live_write(writer, &builder, ends[10]);
    struct sw_reader *reader = sw_reader_adopt(sw_live_open(writer));
    expect_sequence(reader, 1, 10);

    sw_builder_trim(&builder, ends[1], ends[6], 1);
    sw_live_write(writer, &builder, builder.size);
    assert_int_equal(next(reader), SW_READ_NOT_YET);
    sw_builder_trim(&builder, 0, 0, 2);
    sw_live_write(writer, &builder, builder.size);
    assert_int_equal(next(reader), SW_READ_TRIMMED);
    expect_sequence(reader, 11, NOTES);

    sw_reader_rewind(reader);
    expect_sequence(reader, 1, 1);
    expect_sequence(reader, 7, NOTES);
    close(writer);
    assert_int_equal(read_to_end(reader).damaged_bytes, 0);
    sw_builder_free(&builder);
}

static void writer_killed_in_a_trim_leaves_each_kept_record_once(void **state)
{
    (void)state;
    struct sw_builder builder;
    size_t ends[NOTES + 1];
    build_notes(&builder, ends);
    sw_builder_trim(&builder, ends[1], ends[6], 1);
    builder.size = ends[NOTES]; /* moved, but not truncated */
    assert_int_equal(read_built(&builder).records, NOTES - 5);
    sw_builder_free(&builder);
}

static void expect_refusal(struct sw_read_status status, const char *phrase)
{
    assert_non_null(strstr(status.refusal, phrase));
}

static void what_cannot_be_read_is_refused_with_its_cause(void **state)
{
    (void)state;
    struct sw_builder builder;
    sw_builder_begin(&builder);
    int sparse = sw_builder_file(&builder);
    assert_int_equal(ftruncate(sparse, 1LL << 40), 0);
    expect_refusal(read_to_end(sw_reader_adopt(sparse)), "256 MiB of it is damaged");
    builder.bytes[offsetof(struct sw_file_header, format)]++;
    expect_refusal(read_built(&builder), "newer selfwatch");
    builder.size = 10;
    expect_refusal(read_built(&builder), "cut short");
    builder.bytes[0] = '#';
    expect_refusal(read_built(&builder), "not a selfwatch recording");
    sw_builder_free(&builder);

    int ends[2];
    assert_int_equal(pipe(ends), 0);
    expect_refusal(read_to_end(sw_reader_adopt(ends[0])), "not a regular file");
    close(ends[1]);
    expect_refusal(read_to_end(sw_reader_open(SW_TEST_BUILD)), "not a regular file");
    expect_refusal(read_to_end(sw_reader_open(SW_TEST_BUILD "/absent.swr")), "No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_versions_heads_and_rows_fit_this_build),
        cmocka_unit_test(file_cut_anywhere_gives_every_whole_record),
        cmocka_unit_test(damage_to_any_byte_costs_one_record),
        cmocka_unit_test(records_are_found_after_junk_of_any_length),
        cmocka_unit_test(flood_of_false_headers_is_passed),
        cmocka_unit_test(growing_file_is_followed_byte_by_byte),
        cmocka_unit_test(record_that_the_writer_takes_back_is_not_damage),
        cmocka_unit_test(follower_goes_on_after_a_trim_without_repeats),
        cmocka_unit_test(writer_killed_in_a_trim_leaves_each_kept_record_once),
        cmocka_unit_test(what_cannot_be_read_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
