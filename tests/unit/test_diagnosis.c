/* Diagnoses of built recordings, whose frames are this test's own functions. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "analyzers/diagnose/render/diagnose.h"
#include "analyzers/diagnose/render/report.h"
#include "analyzers/page/document.h"
#include "analyzers/profile/runtime_code.h"
#include "tests/support/recording_builder.h"

#define SECOND 1000000000ULL
#define MIB (1 << 20)
#define SAMPLE (MIB / 2.0)

static volatile int sink;
#define FUNCTION(name)            \
    static void name(void)        \
    {                             \
        sink = __COUNTER__ + 100; \
    }
FUNCTION(serve)
FUNCTION(search)
FUNCTION(compare)
FUNCTION(hash)
FUNCTION(tidy)
FUNCTION(remember)
FUNCTION(cache)
FUNCTION(xmalloc)
FUNCTION(new_string)
FUNCTION(charge)
FUNCTION(reconcile)
FUNCTION(take)
static int accounts_lock[10], ledger_lock[10];

static struct sw_builder builder;
static struct {
    struct sw_bundle files;
    json_t *json;
} report;

#define AT(thing) sw_build_frame(&builder, (const void *)(thing))
#define STACK(...) SW_BUILD_STACK(&builder, __VA_ARGS__)

static int begin(void **state)
{
    (void)state;
    sw_builder_begin(&builder);
    sw_build_process(&builder, "myapp", 4242);
    return 0;
}

static int end(void **state)
{
    (void)state;
    sw_bundle_free(&report.files);
    json_decref(report.json);
    memset(&report, 0, sizeof report);
    sw_builder_free(&builder);
    return 0;
}

/* The problem began at 10 s and was captured from 13 s to 18 s. */
static void diagnose_on(enum sw_incident_kind kind, enum sw_counter counter)
{
    struct sw_incident_head head = {kind,        SW_PHASE_CAPTURED, counter,        0, 1e9, 8e8, 10 * SECOND,
                                    13 * SECOND, 18 * SECOND,       SW_NOTICE_NONE, 0};
    builder.incident = 1;
    builder.time_ns = head.captured_ns;
    sw_build_record(&builder, SW_RECORD_INCIDENT, &head, NULL, 0);
    struct sw_recording *recording = sw_builder_load(&builder);
    struct sw_symbols *symbols = sw_symbols_new(NULL, 0);
    assert_int_equal(recording->incidents.count, 1);
    struct sw_diagnosis diagnosis = sw_diagnose(symbols, recording, recording->incidents.items, NULL, NULL);
    sw_diagnosis_add_files(&report.files, &diagnosis);
    report.json = sw_diagnosis_json(&diagnosis);
    SW_AUTO_FREE char *section = sw_page_diagnosis(&diagnosis, 1, "incidents/001", false);
    fputs(section, sw_bundle_add(&report.files, "section.html"));
    sw_diagnosis_free(&diagnosis);
    sw_symbols_free(symbols);
    sw_recording_close(recording);
}

static void diagnose(enum sw_incident_kind kind)
{
    diagnose_on(kind, SW_COUNTER_CPU_NS);
}

static const char *file(const char *name)
{
    SW_EACH(entry, &report.files.files)
        if (strcmp((*entry)->name, name) == 0)
            return sw_buffer_flush(&(*entry)->contents);
    fail_msg("there is no %s", name);
    return "";
}

static void assert_mentions(const char *name, const char *text)
{
    if (!strstr(file(name), text))
        fail_msg("%s lacks \"%s\":\n%s", name, text, file(name));
}

static const json_t *blame(const char *key)
{
    return json_object_get(json_object_get(report.json, "blame"), key);
}

static void assert_blames(const char *function)
{
    const char *blamed = json_string_value(blame("function"));
    if (!blamed || strcmp(blamed, function) != 0)
        fail_msg("%s is not blamed:\n%s", function, file("report.txt"));
}

static void burn(uint32_t stack, uint64_t at_second, double seconds)
{
    struct sw_sample_row row = {at_second * SECOND, (uint64_t)(seconds * 1e9), stack, 7, 0, 0, 0};
    sw_build_samples(&builder, SW_EVENT_CPU, &row, 1);
}

static void cpu_blames_the_innermost_function_with_most_of_the_time(void **state)
{
    (void)state;
    sw_build_thread(&builder, 7, SW_THREAD_STARTED, "\x1b[2Jworker");
    burn(STACK(AT(compare), AT(search), AT(serve)), 14, 3);
    burn(STACK(AT(qsort), AT(hash), AT(search), AT(serve)), 15, 3);
    burn(STACK(AT(tidy), AT(serve)), 16, 2);
    burn(STACK(AT(cache), AT(serve)), 19, 50);
    diagnose(SW_INCIDENT_CPU);
    assert_blames("search");
    assert_true(json_number_value(blame("share")) == 0.75);
    assert_mentions("report.txt", "CPU SPIKE in myapp (pid 4242): search (");
    assert_mentions("report.txt", "\"\\x1b[2Jworker\" (tid 7)");
    assert_mentions("stacks.folded", "serve;search;compare 3000000000\n");
    assert_mentions("flame.svg", "compare");
}

static void cpu_does_not_blame_what_was_as_busy_before(void **state)
{
    (void)state;
    uint32_t usual = STACK(AT(tidy), AT(serve));
    burn(usual, 5, 5.4);
    burn(usual, 14, 4.8);
    burn(STACK(AT(search), AT(serve)), 14, 3.2);
    diagnose(SW_INCIDENT_CPU);
    assert_blames("search");
    assert_int_equal(json_array_size(json_object_get(report.json, "new")), 1);
    assert_mentions("report.txt", "unseen    40%  search");
}

static void the_start_of_a_spike_is_not_part_of_the_calm(void **state)
{
    (void)state;
    uint32_t spike = STACK(AT(search), AT(serve));
    burn(STACK(AT(tidy), AT(serve)), 5, 0.1);
    burn(spike, 9, 0.7);
    burn(spike, 14, 8);
    diagnose(SW_INCIDENT_CPU);
    assert_mentions("report.txt", "unseen   100%  search");
}

static void an_unnamed_function_comes_with_its_named_caller(void **state)
{
    (void)state;
    uint32_t gone = sw_build_module(&builder, "/nonexistent/libgone.so");
    burn(STACK(SW_FRAME(gone, 0x1200), SW_FRAME(gone, 0x1400), AT(search), AT(serve)), 14, 8);
    diagnose(SW_INCIDENT_CPU);
    assert_blames("libgone.so+0x1200");
    assert_true(json_is_null(blame("file")));
    assert_mentions("report.txt", "libgone.so+0x1200 (under search) takes");
    assert_mentions("report.txt", "Unnamed frames: /nonexistent/libgone.so");
}

/* Sizes are in samples. Unless the site churns, its blocks stay from one snapshot to the next. */
struct site {
    uint32_t stack;
    int held[3];
    bool churns;
};

static void snapshots(const struct site *sites, size_t count)
{
    builder.incident = 1;
    for (uint32_t number = 1; number <= 3; number++) {
        struct sw_heap_row *rows = sw_alloc(count, sizeof *rows);
        for (size_t i = 0; i < count; i++) {
            int held = sites[i].held[number - 1];
            int fresh = number == 1 || sites[i].churns ? held : held - sites[i].held[number - 2];
            rows[i] = (struct sw_heap_row){.stack = sites[i].stack,
                                           .bytes = (uint64_t)(held * SAMPLE),
                                           .blocks = (uint64_t)held * 512,
                                           .variance = held * SAMPLE * SAMPLE,
                                           .new_variance = fresh * SAMPLE * SAMPLE};
        }
        builder.time_ns = (11 + 2 * number) * SECOND;
        sw_build_record(
            &builder, SW_RECORD_HEAP,
            &(struct sw_heap_head){.number = number, .sample_bytes = MIB / 2, .resident_bytes = 0}, rows,
            count);
        free(rows);
    }
}

static void leak_blames_growth_and_not_size_churn_or_a_buffer(void **state)
{
    (void)state;
    const struct site sites[] = {
        {STACK(AT(cache), AT(serve)), {2000, 2000, 2000}, false},
        {STACK(AT(search), AT(serve)), {900, 930, 960}, true},
        {STACK(AT(tidy), AT(serve)), {0, 0, 400}, true},
        {STACK(AT(hash), AT(serve)), {100, 150, 150}, false},
        {STACK(AT(xmalloc), AT(remember), AT(serve)), {10, 20, 30}, false},
        {STACK(AT(xmalloc), AT(remember), AT(serve)), {10, 20, 30}, false},
    };
    snapshots(sites, SW_COUNT_OF(sites));
    diagnose(SW_INCIDENT_LEAK);
    assert_blames("remember");
    assert_string_equal(file("stacks.folded"), "serve;remember;xmalloc 20971520\n");
    assert_mentions("report.txt", "about 30 MiB");
    assert_mentions("report.txt", "it grew by 5.0 MiB/s over 4.0 s, going by the snapshots");
    assert_mentions("heap.diff", "gained_bytes=20971520 gained_blocks=20480 bytes_per_second=5242880 "
                                 "error=6631777 every_interval=yes");
    assert_mentions("snapshot-3.heap", "site bytes=31457280 blocks=30720");
}

static void a_leak_too_thinly_spread_to_show_in_any_stack_is_found(void **state)
{
    (void)state;
    uint32_t gone = sw_build_module(&builder, "/nonexistent/libgone.so");
    struct site sites[61] = {{STACK(AT(cache), AT(serve)), {10, 20, 30}, false}};
    for (int i = 1; i <= 60; i++)
        sites[i] =
            (struct site){STACK(SW_FRAME(gone, 16 * i), AT(remember), AT(serve)), {0, i % 2, 1}, false};
    snapshots(sites, SW_COUNT_OF(sites));
    diagnose(SW_INCIDENT_LEAK);
    assert_blames("remember");
    assert_true(json_number_value(blame("share")) == 0.75);
}

static void several_sites_under_one_function_blame_that_function(void **state)
{
    (void)state;
    const struct site sites[] = {
        {STACK(AT(cache), AT(remember), AT(serve)), {30, 60, 90}, false},
        {STACK(AT(search), AT(remember), AT(serve)), {20, 40, 60}, false},
    };
    snapshots(sites, SW_COUNT_OF(sites));
    diagnose(SW_INCIDENT_LEAK);
    assert_blames("remember");
    assert_mentions("report.txt", "about 75 MiB");
}

static void a_site_that_dominates_keeps_the_blame(void **state)
{
    (void)state;
    const struct site sites[] = {
        {STACK(AT(cache), AT(remember), AT(serve)), {200, 400, 600}, false},
        {STACK(AT(search), AT(remember), AT(serve)), {20, 40, 60}, false},
    };
    snapshots(sites, SW_COUNT_OF(sites));
    diagnose(SW_INCIDENT_LEAK);
    assert_blames("cache");
}

/* One site holds 100 MiB at the end, and gained 8 MiB in the 4 s of the snapshots. */
static void aged_snapshots(double median_part, uint64_t resident_bytes, uint64_t limit_bytes)
{
    uint32_t stack = STACK(AT(cache), AT(serve));
    builder.incident = 1;
    for (uint32_t number = 1; number <= 3; number++) {
        uint64_t oldest = (14 + 2 * number) * SECOND, to_come = (3 - number) * 4ULL * MIB;
        struct sw_heap_row row = {.stack = stack,
                                  .bytes = 100ULL * MIB - to_come,
                                  .oldest_age_ns = oldest,
                                  .median_age_ns = (uint64_t)(median_part * (double)oldest)};
        struct sw_heap_head head = {.number = number,
                                    .resident_bytes = resident_bytes - to_come,
                                    .limited_bytes = resident_bytes - to_come,
                                    .limit_bytes = limit_bytes};
        builder.time_ns = (11 + 2 * number) * SECOND;
        sw_build_record(&builder, SW_RECORD_HEAP, &head, &row, 1);
    }
    diagnose(SW_INCIDENT_LEAK);
}

static void the_rate_of_a_leak_spans_the_ages_of_its_blocks(void **state)
{
    (void)state;
    aged_snapshots(0.5, 110ULL * MIB, 310ULL * MIB);
    assert_mentions("report.txt", "5.0 MiB/s over 20 s, going by the ages of its blocks");
    assert_mentions("report.txt", "about 40 s left");
}

static void what_a_site_took_at_once_is_no_part_of_its_rate(void **state)
{
    (void)state;
    aged_snapshots(1, 110ULL * MIB, 0);
    assert_mentions("report.txt", "2.0 MiB/s over 4.0 s, going by the snapshots");
}

static void a_site_that_holds_more_than_is_resident_says_why(void **state)
{
    (void)state;
    aged_snapshots(0.5, 20ULL * MIB, 0);
    assert_mentions("report.txt", "(more than is resident)");
    assert_mentions("report.txt", "never touched, or are swapped out");
}

static void a_function_that_allocates_for_many_is_passed_over(void **state)
{
    (void)state;
    const struct site sites[] = {
        {STACK(AT(new_string), AT(remember), AT(serve)), {10, 30, 50}, false},
        {STACK(AT(new_string), AT(cache), AT(serve)), {9, 9, 9}, false},
        {STACK(AT(new_string), AT(search), AT(serve)), {1, 1, 1}, false},
        {STACK(AT(new_string), AT(tidy), AT(serve)), {1, 1, 1}, false},
    };
    snapshots(sites, SW_COUNT_OF(sites));
    diagnose(SW_INCIDENT_LEAK);
    assert_blames("remember");
}

static void gains_within_the_error_blame_nothing(void **state)
{
    (void)state;
    snapshots(&(struct site){STACK(AT(search), AT(serve)), {900, 930, 960}, true}, 1);
    diagnose(SW_INCIDENT_LEAK);
    assert_true(json_is_null(blame("function")));
    assert_mentions("report.txt", "no call stack gained more than the sampling error");
}

static void at_the_limit_the_holder_is_blamed(void **state)
{
    (void)state;
    snapshots(&(struct site){STACK(AT(cache), AT(serve)), {1800, 1800, 1800}, false}, 1);
    diagnose_on(SW_INCIDENT_LEAK, SW_COUNTER_RESIDENT_BYTES);
    assert_blames("cache");
    assert_mentions("report.txt", "holds about 900 MiB, and no call stack was seen to grow");
}

static void at_the_limit_growth_is_blamed_and_the_limit_named(void **state)
{
    (void)state;
    snapshots(&(struct site){STACK(AT(cache), AT(serve)), {600, 1200, 1800}, false}, 1);
    diagnose_on(SW_INCIDENT_LEAK, SW_COUNTER_RESIDENT_BYTES);
    assert_blames("cache");
    assert_mentions("report.txt", "; memory use of ");
    assert_mentions("report.txt", " passed the limit of ");
}

static void at_the_limit_a_small_holder_is_not_blamed(void **state)
{
    (void)state;
    snapshots(&(struct site){STACK(AT(cache), AT(serve)), {18, 18, 18}, false}, 1);
    diagnose_on(SW_INCIDENT_LEAK, SW_COUNTER_CGROUP_BYTES);
    assert_true(json_is_null(blame("function")));
    assert_mentions("report.txt", "what the program allocated comes to about 9.0 MiB");
}

static struct sw_thread_state_row waiter(const char *name, uint32_t tid, uint32_t stack, uint64_t lock,
                                         uint32_t owner, enum sw_thread_role role)
{
    struct sw_thread_state_row row = {stack, tid, "", role, SW_WAIT_MUTEX, 0, owner, lock, 1200000000, 0};
    snprintf(row.name, sizeof row.name, "%s", name);
    return row;
}

static void deadlock_names_threads_locks_and_the_order_to_change(void **state)
{
    (void)state;
    const struct sw_thread_state_row threads[] = {
        waiter("queued", 3, STACK(AT(tidy)), AT(ledger_lock), 2, SW_ROLE_BLOCKED),
        waiter("billing", 1, STACK(AT(take), AT(charge) + 2, AT(serve)), AT(ledger_lock), 2, SW_ROLE_CULPRIT),
        waiter("audit", 2, STACK(AT(take), AT(reconcile) + 2), AT(accounts_lock), 1, SW_ROLE_CULPRIT),
    };
    const struct sw_held_lock_row held[] = {
        {.stack = STACK(AT(take), AT(charge), AT(serve)), .tid = 1, .object = AT(accounts_lock)},
        {.stack = STACK(AT(take), AT(reconcile)), .tid = 2, .object = AT(ledger_lock)},
    };
    builder.incident = 1;
    sw_build_record(&builder, SW_RECORD_THREAD_STATES, NULL, threads, SW_COUNT_OF(threads));
    sw_build_record(&builder, SW_RECORD_HELD_LOCKS, NULL, held, SW_COUNT_OF(held));
    diagnose(SW_INCIDENT_DEADLOCK);
    assert_blames("charge");
    assert_int_equal(json_array_size(json_object_get(report.json, "culprits")), 2);
    assert_int_equal(json_array_size(json_object_get(report.json, "blocked")), 1);
    assert_mentions("report.txt", "2 threads wait for each other, and 1 more waits behind them\n");
    assert_mentions("report.txt",
                    "\"billing\" (tid 1) has waited 1.2 s for mutex ledger_lock, which \"audit\" holds");
    assert_mentions("report.txt", "accounts_lock, taken in charge");
    assert_mentions("report.txt",
                    "Take accounts_lock and ledger_lock in one order in charge and in reconcile.");
    assert_mentions("report.txt", "\"queued\"");
    assert_mentions("locks.dot", "ledger_lock");
    assert_mentions("locks.svg", "billing");
}

static void each_cycle_gets_its_own_advice(void **state)
{
    (void)state;
    const struct sw_thread_state_row threads[] = {
        waiter("twice", 3, STACK(AT(tidy)), AT(ledger_lock), 3, SW_ROLE_CULPRIT),
        waiter("a", 1, STACK(AT(charge)), 0x1000, 2, SW_ROLE_CULPRIT),
        waiter("b", 2, STACK(AT(charge)), 0x2000, 1, SW_ROLE_CULPRIT),
    };
    builder.incident = 1;
    sw_build_record(&builder, SW_RECORD_THREAD_STATES, NULL, threads, SW_COUNT_OF(threads));
    diagnose(SW_INCIDENT_DEADLOCK);
    assert_blames("charge");
    assert_mentions("report.txt", "3 threads are stuck in 2 separate cycles\n\n  \"a\"");
    assert_mentions("report.txt", "Take 0x1000 and 0x2000 in one order in charge.");
    assert_mentions("report.txt", "Release ledger_lock before tidy takes it again");
}

static void random_evidence(unsigned short seed[3])
{
    struct sw_thread_state_row states[6];
    struct sw_held_lock_row held[6];
    struct sw_heap_row heap[6];
    const double odd[] = {NAN, INFINITY, -1, 0, 1e300, 1e9};
    builder.incident = 1;
    for (int record = 0; record < 3; record++) {
#define UPTO(n) ((uint32_t)nrand48(seed) % (n))
        for (size_t i = 0; i < 6; i++) {
            states[i] = waiter("\xff\n", UPTO(5), UPTO(5), UPTO(4), UPTO(5), UPTO(4));
            states[i].wait_kind = UPTO(3);
            held[i] = (struct sw_held_lock_row){UPTO(5), UPTO(5), UPTO(4), UPTO(200), UPTO(4), {0}};
            heap[i] = (struct sw_heap_row){
                UPTO(5), 1, UINT64_MAX >> UPTO(64), 1, odd[UPTO(6)], odd[UPTO(6)], 0, 0, 0, UPTO(5), 0};
            burn(UPTO(5), UPTO(20), UPTO(3));
        }
        builder.time_ns = UPTO(20) * SECOND;
        sw_build_record(&builder, SW_RECORD_THREAD_STATES, NULL, states, UPTO(7));
        sw_build_record(&builder, SW_RECORD_HELD_LOCKS, NULL, held, UPTO(7));
        sw_build_record(&builder, SW_RECORD_HEAP, &(struct sw_heap_head){.number = record + 1}, heap,
                        UPTO(7));
    }
}

static void senseless_or_missing_evidence_still_gives_a_whole_report(void **state)
{
    unsigned short seed[3] = {7, 8, 9};
    for (int trial = 0; trial < 100 * SW_INCIDENT_COUNT; trial++) {
        STACK(1, 2, 2);
        STACK(3, SW_FRAME(SW_MODULE_KERNEL, 1));
        sw_build_stack(&builder, NULL, 0);
        if (trial >= SW_INCIDENT_COUNT)
            random_evidence(seed);
        diagnose(trial % SW_INCIDENT_COUNT);
        json_t *parsed = json_loads(file("report.json"), 0, NULL);
        assert_true(json_is_array(json_object_get(parsed, "culprits")));
        assert_true(json_is_string(json_object_get(parsed, "summary")));
        json_decref(parsed);
        assert_null(strchr(file("report.txt"), '\xff'));
        end(state);
        begin(state);
    }
}

static void runtimes_and_wrappers_are_known_by_name(void **state)
{
    (void)state;
    const char *plumbing[] = {"xmalloc",
                              "zmalloc_usable",
                              "g_try_realloc",
                              "PyObject_Malloc",
                              "operator new[]",
                              "std::mutex::lock",
                              "<alloc::vec::Vec<T> as core::clone::Clone>::clone",
                              "write@plt"};
    const char *own[] = {"leak_with_malloc", "allocate_session", "small_alloc_test", "stdio_loop",
                         "core::Engine::tick"};
    for (size_t i = 0; i < SW_COUNT_OF(plumbing); i++)
        assert_true(sw_is_runtime_code(&(struct sw_location){.function = plumbing[i], .module = "app"}));
    for (size_t i = 0; i < SW_COUNT_OF(own); i++)
        assert_false(
            sw_is_runtime_code(&(struct sw_location){.function = own[i], .module = "libcrypto.so.3"}));
}

static void the_page_finds_the_subject_whatever_the_program_is_called(void **state)
{
    (void)state;
    sw_builder_free(&builder);
    sw_builder_begin(&builder);
    sw_build_process(&builder, "a): <b>", 4242);
    burn(STACK(AT(search), AT(serve)), 14, 3);
    diagnose(SW_INCIDENT_CPU);
    assert_mentions("section.html", "\"subject\">CPU SPIKE in a): &lt;b&gt; (pid 4242):</span> search (");
}

static void the_drawing_of_a_rules_change_has_the_title(void **state)
{
    (void)state;
    burn(STACK(AT(tidy), AT(serve)), 5, 1);
    burn(STACK(AT(search), AT(serve)), 14, 3);
    builder.incident = 1;
    sw_build_record(&builder, SW_RECORD_REQUEST,
                    &(struct sw_request_head){.event = SW_EVENT_CPU, .name = "cpu"}, NULL, 0);
    diagnose(SW_INCIDENT_RULE);
    assert_mentions("change.svg", "RULE in myapp (pid 4242), against the calm before it");
}

static void the_page_cuts_a_long_report_and_the_text_does_not(void **state)
{
    (void)state;
    struct sw_recording *recording = sw_builder_load(&builder);
    struct sw_diagnosis diagnosis = {
        .recording = recording, .incident = &(struct sw_incident){0}, .title = "THREADS"};
    diagnosis.process = &diagnosis.recording->process;
    diagnosis.summary = sw_copy_text("many");
    sw_add_fact(&diagnosis, "evidence", "a dump");
    sw_add_heading(&diagnosis, "Threads");
    for (int i = 0; i < 10000; i++)
        sw_add_row(&diagnosis, "thread %d", i);
    sw_diagnosis_write_text(sw_bundle_add(&report.files, "report.txt"), &diagnosis);
    SW_AUTO_FREE char *section = sw_page_diagnosis(&diagnosis, 1, "incidents/001", false);
    assert_mentions("report.txt", "many\n\n  evidence    a dump\n\nThreads\n  thread 0\n");
    assert_mentions("report.txt", "  thread 9999\n");
    assert_non_null(strstr(section, "  evidence    a dump\n</pre>"));
    assert_non_null(strstr(section, "<b>Threads</b>\n  thread 0\n"));
    assert_non_null(strstr(section, "[the rest is in report.txt]</pre>"));
    assert_in_range(strlen(section), 48 << 10, 49 << 10);
    sw_diagnosis_free(&diagnosis);
    sw_recording_close(recording);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(cpu_blames_the_innermost_function_with_most_of_the_time),
        TEST(cpu_does_not_blame_what_was_as_busy_before),
        TEST(the_start_of_a_spike_is_not_part_of_the_calm),
        TEST(an_unnamed_function_comes_with_its_named_caller),
        TEST(leak_blames_growth_and_not_size_churn_or_a_buffer),
        TEST(a_leak_too_thinly_spread_to_show_in_any_stack_is_found),
        TEST(a_function_that_allocates_for_many_is_passed_over),
        TEST(several_sites_under_one_function_blame_that_function),
        TEST(a_site_that_dominates_keeps_the_blame),
        TEST(the_rate_of_a_leak_spans_the_ages_of_its_blocks),
        TEST(what_a_site_took_at_once_is_no_part_of_its_rate),
        TEST(a_site_that_holds_more_than_is_resident_says_why),
        TEST(gains_within_the_error_blame_nothing),
        TEST(at_the_limit_the_holder_is_blamed),
        TEST(at_the_limit_growth_is_blamed_and_the_limit_named),
        TEST(at_the_limit_a_small_holder_is_not_blamed),
        TEST(deadlock_names_threads_locks_and_the_order_to_change),
        TEST(each_cycle_gets_its_own_advice),
        TEST(senseless_or_missing_evidence_still_gives_a_whole_report),
        TEST(runtimes_and_wrappers_are_known_by_name),
        TEST(the_page_finds_the_subject_whatever_the_program_is_called),
        TEST(the_drawing_of_a_rules_change_has_the_title),
        TEST(the_page_cuts_a_long_report_and_the_text_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
