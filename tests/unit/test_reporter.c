/* The reporter, on output directories made of built recordings. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "analyzers/base/json.h"
#include "analyzers/report/state.h"
#include "tests/support/recording_builder.h"

#define SECOND 1000000000ULL

static char scratch[64];
static char said[8192];
static int lines[3];
static struct sw_reporter *reporter;

static void hear(void *context, enum sw_line_kind kind, const char *line)
{
    (void)context;
    lines[kind]++;
    snprintf(said + strlen(said), sizeof said - strlen(said), "%s\n", line);
}

static void assert_said(const char *text)
{
    if (!strstr(said, text))
        fail_msg("\"%s\" is not in:\n%s", text, said);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_tree(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void reopen(void)
{
    sw_reporter_close(reporter);
    memset(lines, 0, sizeof lines);
    said[0] = '\0';
    assert_int_equal(sw_reporter_open("out", hear, NULL, &reporter), 0);
}

static int begin(void **state)
{
    (void)state;
    snprintf(scratch, sizeof scratch, "/tmp/selfwatch-test-XXXXXX");
    if (!mkdtemp(scratch) || chdir(scratch) || mkdir("out", 0700) || mkdir("out/recordings", 0700))
        return -1;
    reopen();
    return 0;
}

static int end(void **state)
{
    (void)state;
    sw_reporter_close(reporter);
    reporter = NULL;
    return chdir("/") || remove_tree(scratch);
}

static void add_incident(struct sw_builder *builder, enum sw_incident_phase phase, uint64_t at_second)
{
    struct sw_incident_head head = {
        .kind = SW_INCIDENT_CPU, .phase = phase, .captured_ns = at_second * SECOND};
    builder->incident = 1;
    builder->time_ns = head.captured_ns;
    sw_build_record(builder, SW_RECORD_INCIDENT, &head, NULL, 0);
    builder->incident = 0;
}

static void begin_spike(struct sw_builder *builder, uint32_t pid, uint64_t at_second)
{
    sw_builder_begin(builder);
    sw_build_process(builder, "app", pid);
    uint32_t stack = SW_BUILD_STACK(builder, sw_build_frame(builder, (void *)hear));
    sw_build_samples(builder, SW_EVENT_CPU, &(struct sw_sample_row){2 * SECOND, 1000, stack, pid, 0, 0, 0},
                     1);
    add_incident(builder, SW_PHASE_CAPTURED, at_second);
}

static void save_spike(const char *path, uint32_t pid, uint64_t at_second)
{
    struct sw_builder builder;
    begin_spike(&builder, pid, at_second);
    sw_builder_save(&builder, path);
    sw_builder_free(&builder);
}

static void assert_member(const char *path, const char *key, const char *expected)
{
    json_t *json = json_load_file(path, 0, NULL);
    char *text = json_dumps(json_object_get(json, key), JSON_ENCODE_ANY | JSON_COMPACT);
    if (!text || !strstr(text, expected))
        fail_msg("%s of %s is %s, without %s", key, path, text ? text : "missing", expected);
    free(text);
    json_decref(json);
}

static void a_live_incident_is_announced_once_and_again_when_it_ends(void **state)
{
    (void)state;
    struct sw_builder builder;
    begin_spike(&builder, 10, 5);
    sw_builder_save(&builder, "out/recordings/app-10.swr");
    int writer = open("out/recordings/app-10.swr", O_RDONLY);
    assert_int_equal(flock(writer, LOCK_EX), 0);
    sw_reporter_update(reporter);
    add_incident(&builder, SW_PHASE_CAPTURED, 6);
    sw_builder_save(&builder, "out/recordings/app-10.swr");
    sw_reporter_update(reporter);
    assert_member("out/incidents/001-cpu/report.json", "captures", "2");
    assert_int_equal(lines[SW_LINE_INCIDENT], 1);
    assert_said("out/incidents/001-cpu/report.txt");
    assert_true(sw_reporter_is_recording(reporter));
    assert_member("out/summary.json", "incidents", "\"status\":\"ongoing\"");

    add_incident(&builder, SW_PHASE_ENDED, 9);
    sw_build_end(&builder, SW_END_EXIT, 3);
    sw_builder_save(&builder, "out/recordings/app-10.swr");
    close(writer);
    assert_int_equal(sw_reporter_finish(reporter), 0);
    assert_false(sw_reporter_is_recording(reporter));
    assert_int_equal(reporter->incidents.count, 1);
    assert_int_equal(reporter->incidents.items[0].shown.status, SW_STATUS_ENDED);
    assert_member("out/incidents/001-cpu/report.json", "status", "ended");
    assert_said("has ended");
    assert_said("app (pid 10) exited with status 3");

    struct stat status;
    assert_int_equal(stat("out/profile/cpu.folded", &status), 0);
    assert_int_equal(status.st_size, strlen("hear 1000\n"));
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(access("out/profile/heap.svg", R_OK), 0);
    sw_builder_free(&builder);
}

static void a_rebuild_keeps_the_numbers_and_what_the_launcher_knew(void **state)
{
    (void)state;
    save_spike("out/recordings/app-10.swr", 10, 9);
    sw_reporter_update(reporter);
    save_spike("out/recordings/app-11.swr", 11, 5);
    sw_reporter_set_root_end(reporter, 10, SIGKILL);
    sw_reporter_set_tally(reporter, &(struct sw_tally){.lost_records = 4, .last_error = ENOSPC});
    assert_int_equal(sw_reporter_finish(reporter), 0);

    assert_int_equal(remove_tree("out/incidents"), 0);
    reopen();
    assert_int_equal(sw_reporter_finish(reporter), 0);
    assert_member("out/incidents/001-cpu/report.json", "pid", "10");
    assert_member("out/incidents/002-cpu/report.json", "pid", "11");
    assert_said("was killed by SIGKILL");
    assert_said("dropped: 4 records that could not be written (No space left on device)");

    assert_int_equal(remove("out/recordings/incidents.json"), 0);
    reopen();
    sw_reporter_update(reporter);
    assert_member("out/incidents/001-cpu/report.json", "pid", "11");
}

static void planted_links_are_not_followed(void **state)
{
    (void)state;
    save_spike("out/recordings/app-10.swr", 10, 5);
    assert_int_equal(mkdir("elsewhere", 0700), 0);
    assert_int_equal(symlink("../elsewhere", "out/incidents"), 0);
    assert_int_equal(symlink("../elsewhere/summary", "out/summary.json"), 0);
    assert_int_equal(symlink("app-10.swr", "out/recordings/link-1.swr"), 0);
    assert_true(sw_reporter_finish(reporter) < 0);
    assert_said("cannot write out/incidents/001-cpu");
    assert_said("link-1.swr: not a regular file");
    assert_int_equal(rmdir("elsewhere"), 0);
}

static void a_report_that_did_not_fit_is_said_and_written_later(void **state)
{
    (void)state;
    save_spike("out/recordings/app-10.swr", 10, 5);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){200, before.rlim_max});
    sw_reporter_update(reporter);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_said("hear (");
    assert_said("the report could not be saved");
    assert_int_equal(rmdir("out/incidents"), 0);

    assert_int_equal(sw_reporter_finish(reporter), 0);
    assert_member("out/incidents/001-cpu/report.json", "blame", "hear");
    assert_member("out/summary.json", "warnings", "cannot write");
}

static void a_removed_directory_is_said_once(void **state)
{
    (void)state;
    save_spike("out/recordings/app-10.swr", 10, 5);
    sw_reporter_update(reporter);
    assert_int_equal(remove_tree("out"), 0);
    sw_reporter_update(reporter);
    assert_true(sw_reporter_finish(reporter) < 0);
    assert_int_equal(lines[SW_LINE_WARNING], 1);
    assert_said("out was removed");
}

static void a_cut_recording_gives_what_is_whole_and_a_warning(void **state)
{
    (void)state;
    struct sw_builder builder;
    begin_spike(&builder, 10, 5);
    sw_build_note(&builder, SW_NOTE_BAD_SETTING, "bad\nvalue");
    sw_build_end(&builder, SW_END_EXIT, 0);
    builder.size -= 5;
    sw_builder_save(&builder, "out/recordings/app-10.swr");
    sw_builder_free(&builder);
    assert_int_equal(sw_reporter_finish(reporter), 0);
    assert_int_equal(reporter->incidents.count, 1);
    assert_said("app-10.swr is cut short");
    assert_said("note: bad\\nvalue");
    assert_member("out/summary.json", "processes", "\"how\":\"unknown\"");
}

static void reclassify(struct sw_builder *builder, enum sw_notice notice)
{
    builder->incident = 1;
    sw_build_record(builder, SW_RECORD_INCIDENT,
                    &(struct sw_incident_head){.phase = SW_PHASE_RECLASSIFIED, .notice = notice}, NULL, 0);
    sw_builder_save(builder, "out/recordings/app-10.swr");
    sw_reporter_update(reporter);
}

static void an_alarm_follows_the_severity(void **state)
{
    (void)state;
    struct sw_builder builder;
    begin_spike(&builder, 10, 5);
    sw_builder_save(&builder, "out/recordings/app-10.swr");
    int writer = open("out/recordings/app-10.swr", O_RDONLY);
    assert_int_equal(flock(writer, LOCK_EX), 0);
    reclassify(&builder, SW_NOTICE_BATCH_JOB);
    assert_int_equal(lines[SW_LINE_INCIDENT], 0);
    reclassify(&builder, SW_NOTICE_NONE);
    assert_said("cpu incident in app (pid 10): ");
    reclassify(&builder, SW_NOTICE_BATCH_JOB);
    assert_said("is only a notice, because");
    assert_int_equal(sw_reporter_finish(reporter), 0);
    assert_int_equal(lines[SW_LINE_INCIDENT], 2);
    assert_said("no problems; ");
    assert_said("001-cpu in app (batch job, hottest in hear)");
    close(writer);
    sw_builder_free(&builder);
}

/* 45 incidents, of which those numbered 11 to 15 are problems. */
static void report_many_notices_and_five_problems(void)
{
    for (uint32_t number = 1; number <= 45; number++) {
        struct sw_builder builder;
        begin_spike(&builder, 100 + number, number + 2);
        builder.incident = 1;
        struct sw_incident_head head = {.phase = SW_PHASE_RECLASSIFIED, .notice = SW_NOTICE_BATCH_JOB};
        if (number < 11 || number > 15)
            sw_build_record(&builder, SW_RECORD_INCIDENT, &head, NULL, 0);
        builder.incident = 0;
        sw_build_end(&builder, SW_END_EXIT, 0);
        SW_AUTO_FREE char *path = sw_format("out/recordings/app-%u.swr", 100 + number);
        sw_builder_save(&builder, path);
        sw_builder_free(&builder);
    }
    assert_int_equal(sw_reporter_finish(reporter), 0);
    assert_int_equal(reporter->incidents.count, 45);
}

static void the_page_leaves_out_notices_before_problems(void **state)
{
    (void)state;
    report_many_notices_and_five_problems();
    size_t sections = 0, of_problems = 0;
    SW_EACH(incident, &reporter->incidents) {
        sections += incident->page_part != NULL;
        of_problems += incident->page_part && !incident->shown.notice;
    }
    assert_int_equal(sections, 40);
    assert_int_equal(of_problems, 5);
}

static void max_disk_removes_notices_before_problems(void **state)
{
    (void)state;
    report_many_notices_and_five_problems();
    reporter->max_disk = 1U << 30;
    reporter->max_disk = (reporter->max_disk - sw_run_disk_room(reporter)) / 2;
    sw_run_keep_small(reporter);
    assert_int_equal(access("out/incidents/016-cpu", F_OK), -1);
    assert_int_equal(access("out/recordings/app-116.swr", F_OK), -1);
    assert_int_equal(access("out/incidents/011-cpu", F_OK), 0);
    assert_int_equal(access("out/recordings/app-111.swr", F_OK), 0);
    assert_int_equal(access("out/incidents/045-cpu", F_OK), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_live_incident_is_announced_once_and_again_when_it_ends),
        TEST(a_rebuild_keeps_the_numbers_and_what_the_launcher_knew),
        TEST(an_alarm_follows_the_severity),
        TEST(the_page_leaves_out_notices_before_problems),
        TEST(max_disk_removes_notices_before_problems),
        TEST(planted_links_are_not_followed),
        TEST(a_report_that_did_not_fit_is_said_and_written_later),
        TEST(a_removed_directory_is_said_once),
        TEST(a_cut_recording_gives_what_is_whole_and_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
