/* schedule: sleeps */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "injector/configure/configuration.h"
#include "injector/configure/ini_value.h"

static char last_fault[512];

static bool set(struct sw_settings *settings, const char *flag, const char *text)
{
    int index = sw_setting_find(flag, strlen(flag), SW_AS_FLAG);
    assert_int_not_equal(index, SW_NO_SETTING);
    struct sw_phrase fault = sw_phrase_in(last_fault, sizeof last_fault);
    return sw_settings_set(settings, index, text, &fault);
}

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return *seed >> 24;
}

static void every_default_and_bound_is_a_value_in_its_usual_spelling(void **state)
{
    (void)state;
    for (int index = 0; index < SW_SETTING_COUNT; index++) {
        struct sw_settings settings;
        struct sw_setting row = sw_setting_at(index);
        struct sw_name flag = sw_setting_name(index, SW_AS_FLAG);
        sw_settings_init(&settings);
        assert_string_equal(sw_setting_value(&settings, index).text, row.initial);
        assert_int_equal(sw_setting_find(flag.text, strlen(flag.text), SW_AS_FLAG), index);
        assert_true(set(&settings, flag.text, row.initial));
        if (row.type->quantity) {
            assert_true(set(&settings, flag.text, row.range.min));
            assert_true(set(&settings, flag.text, row.range.max));
        }
    }
}

static void values_are_stored_in_base_units(void **state)
{
    (void)state;
    struct sw_settings settings;
    sw_settings_init(&settings);
    assert_true(set(&settings, "--interval", "1.5s") && set(&settings, "--leak-growth", "64M") &&
                set(&settings, "--cpu-threshold", "90%") && set(&settings, "--alloc-sample", "all") &&
                set(&settings, "--cpu-timer", "thread") && set(&settings, "--profile", "heap"));
    assert_int_equal(settings.watch_interval, 1500000000);
    assert_int_equal(settings.leak_growth, 64 << 20);
    assert_true(settings.cpu_threshold == 0.9);
    assert_int_equal(settings.alloc_sample, 0);
    assert_int_equal(settings.cpu_timer, SW_TIMER_THREAD);
    assert_int_equal(settings.watch_profile, 1 << SW_EVENT_HEAP);
}

static void usual_spellings_are_read(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"--cooldown", "250 ms", "250ms"},
        {"--cooldown", " 1m 30s ", "90s"},
        {"--cooldown", "2 Minutes", "2m"},
        {"--cooldown", ".5", "500ms"},
        {"--cooldown", "1500\u00b5s", "1500us"},
        {"--cooldown", "0", "0s"},
        {"--cooldown", "0.29s", "290ms"},
        {"--cooldown", "1h30m", "90m"},
        {"--max-disk", "64\u00a0mb", "64MiB"},
        {"--max-disk", "1536Mi", "1.5GiB"},
        {"--max-disk", "1_048_576", "1MiB"},
        {"--cpu-threshold", "12.5 %", "12.5%"},
        {"--cpu-threshold", "150", "150%"},
        {"--cpu-hz", "2 kHz", "2000"},
        {"--cpu-hz", "+99.0", "99"},
        {"--children", "OFF", "no"},
        {"--signal", "sigterm", "TERM"},
        {"--leak-signal", " 10 ", "USR1"},
        {"--signal", "RTMAX-1", "RTMIN+29"},
        {"--signal", "None", "none"},
        {"--fail-on", "Deadlock, lock-order leak", "leak,deadlock,lock_order"},
        {"--fail-on", "leak,all", "all"},
        {"--alloc-sample", " All", "all"},
        {"--profile", "heap, CPU", "cpu,heap"},
        {"--profile", "llc-load-misses,cpu", "cpu,LLC-load-misses"},
        {"--profile", "sched:sched_switch", "sched:sched_switch"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct sw_settings settings;
        sw_settings_init(&settings);
        assert_true(set(&settings, cases[i][0], cases[i][1]));
        int index = sw_setting_find(cases[i][0], strlen(cases[i][0]), SW_AS_FLAG);
        assert_string_equal(sw_setting_value(&settings, index).text, cases[i][2]);
    }
}

static void bad_values_change_nothing_and_give_their_cause(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"--interval", "1,5s", "comma"},
        {"--interval", "1ms", "too small; use a time from 10ms to 1m"},
        {"--interval", "-1s", "a time"},
        {"--interval", "", "a time"},
        {"--interval", "5 MiB", "unit"},
        {"--cooldown", "1m30", "unit"},
        {"--cpu-hz", "1.000", "ambiguous"},
        {"--cpu-hz", "9.5", "whole"},
        {"--cpu-hz", "1 000", "whole"},
        {"--cpu-hz", "18446744073709551617", "too large"},
        {"--max-disk", "16777217TiB", "too large"},
        {"--cpu-threshold", "0.8", "80% for 0.8"},
        {"--cpu-threshold", "1.5", "ambiguous"},
        {"--cpu-timer", "perf thread", "auto, perf, thread"},
        {"--profile", "cpu,nothing", "any of cpu, heap"},
        {"--signal", "33", "such as TERM"},
        {"--signal", "RTMIN+31", "such as TERM"},
        {"--fail-on", "leak,dedlock", "the nearest is deadlock"},
        {"--labels", "env=prod,pid=1", "\"pid\" is reserved"},
        {"--labels", "9a=b", "no label name"},
        {"--labels", "a=1,a=2", "repeated"},
        {"--labels", "a", "no value"},
        {"--labels", "a=\xc0\x80", "UTF-8"},
        {"--children", "maybe", "yes or no"},
        {"--alloc-sample", "0", "all, or a size"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct sw_settings settings, defaults;
        sw_settings_init(&settings);
        sw_settings_init(&defaults);
        assert_false(set(&settings, cases[i][0], cases[i][1]));
        assert_memory_equal(&settings, &defaults, sizeof settings);
        if (!strstr(last_fault, cases[i][2]))
            fail_msg("%s lacks %s", last_fault, cases[i][2]);
    }
}

static void a_kind_follows_watch_unless_it_is_set(void **state)
{
    (void)state;
    struct sw_settings settings;
    sw_settings_init(&settings);
    assert_true(set(&settings, "--leak-cooldown", "5m") && set(&settings, "--cooldown", "1s") &&
                set(&settings, "--enabled", "no") && set(&settings, "--cpu-enabled", "yes"));
    assert_int_equal(settings.kinds[SW_INCIDENT_LEAK].cooldown, 300000000000);
    assert_int_equal(settings.kinds[SW_INCIDENT_CPU].cooldown, 1000000000);
    assert_true(settings.kinds[SW_INCIDENT_CPU].enabled);
    assert_false(settings.kinds[SW_INCIDENT_DEADLOCK].enabled);
}

static void gather(void *context, const char *sentence)
{
    sw_phrase_add(context, sentence);
    sw_phrase_add(context, "\n");
}

static void the_agent_keeps_the_default_and_complains(void **state)
{
    (void)state;
    char *environment[] = {"SELFWATCH_CPU_HZ=fast",
                           "SELFWATCH_NOISE=1",
                           "SELFWATCH_LEAK_SNAPSHOTS=4",
                           "SELFWATCH_RUN=1",
                           "SELFWATCH_INTERVAL=",
                           "SELFWATCH_CONFIG=x",
                           "SELFWATCH_BARE",
                           "HOME=/",
                           NULL};
    char heard[1024];
    struct sw_phrase complaints = sw_phrase_in(heard, sizeof heard);
    struct sw_settings settings;
    sw_settings_from_environment(&settings, environment, gather, &complaints);
    assert_int_equal(settings.cpu_hz, 999);
    assert_int_equal(settings.leak_snapshots, 4);
    assert_string_equal(heard,
                        "SELFWATCH_CPU_HZ: \"fast\" is not allowed; use a whole number from 1 to 10000; "
                        "the default is kept\nSELFWATCH_NOISE is not a setting and is ignored\n");
}

static void every_quantity_reads_back_as_printed(void **state)
{
    (void)state;
    const struct sw_quantity *quantities[] = {&sw_counts, &sw_frequencies, &sw_durations, &sw_sizes,
                                              &sw_millionths};
    static const uint64_t steps[] = {1, 100, 512, 1000000, 1 << 19};
    uint64_t seed = 1;
    for (int i = 0; i < 50000; i++) {
        uint64_t value = next_random(&seed);
        value >>= next_random(&seed) % 40;
        value *= steps[next_random(&seed) % 5];
        char text[64];
        struct sw_phrase phrase = sw_phrase_in(text, sizeof text);
        sw_quantity_format(quantities[i % 5], value, &phrase);
        uint64_t read;
        assert_null(sw_quantity_parse(quantities[i % 5], text, &read));
        assert_int_equal(read, value);
    }
}

static void every_text_reads_back_from_an_ini_file(void **state)
{
    (void)state;
    static const char *const pieces[] = {"a",  " ",    "#",    ";",      "\"",     "'",      "\\", "x41",
                                         "\n", "\x1b", "\xff", "\u00e9", "\u201c", "\u00a0", "\t", "\r"};
    uint64_t seed = 2;
    for (int i = 0; i < 20000; i++) {
        char value[64], written[512] = "";
        struct sw_phrase phrase = sw_phrase_in(value, sizeof value);
        for (uint64_t count = next_random(&seed) % 8; count; count--)
            sw_phrase_add(&phrase, pieces[next_random(&seed) % 16]);
        FILE *out = fmemopen(written, sizeof written, "w");
        sw_ini_value_write(out, value, (enum sw_ini_syntax)(i % 3));
        fclose(out);
        assert_null(strpbrk(written, "\r\n\x1b\xff"));
        assert_true(sw_ini_value_decode(written, (enum sw_ini_syntax)(i % 3), NULL));
        assert_string_equal(written, value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_default_and_bound_is_a_value_in_its_usual_spelling),
        cmocka_unit_test(values_are_stored_in_base_units),
        cmocka_unit_test(usual_spellings_are_read),
        cmocka_unit_test(bad_values_change_nothing_and_give_their_cause),
        cmocka_unit_test(a_kind_follows_watch_unless_it_is_set),
        cmocka_unit_test(the_agent_keeps_the_default_and_complains),
        cmocka_unit_test(every_quantity_reads_back_as_printed),
        cmocka_unit_test(every_text_reads_back_from_an_ini_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
