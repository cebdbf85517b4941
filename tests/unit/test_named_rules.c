/* schedule: sleeps */
#include <math.h>
#include <stdio.h>

#include "agent/settings/labels.h"
#include "agent/settings/named_rules.h"
#include "analyzers/detect/crossing.h"
#include "injector/configure/configuration.h"
#include "tests/support/unit.h"

#define SECOND 1000000000ULL

static const struct sw_scale level = {SW_UNIT_COUNT, false, false}, calls = {SW_UNIT_COUNT, true, false},
                             size = {SW_UNIT_BYTES, false, false}, flow = {SW_UNIT_BYTES, true, false},
                             span = {SW_UNIT_NS, false, false}, share = {SW_UNIT_NS, true, false},
                             gauge = {SW_UNIT_COUNT, false, true};

TEST(thresholds_are_read_in_their_counters_units)
{
    const struct {
        struct sw_scale scale;
        const char *text;
        double value; /* NAN if it is refused */
    } cases[] = {
        {size, "64MiB", 64 << 20},  {size, " 64 m ", 64 << 20},
        {size, "1e6", 1e6},         {size, "1MiB/s", NAN},
        {size, "50%", NAN},         {flow, "10MiB/s", 10 << 20},
        {flow, "1.5k", 1536},       {flow, "60 KB / min", 1024},
        {share, "50%", 5e8},        {share, "250ms", 2.5e8},
        {share, "250 ms/s", 2.5e8}, {share, "0.5", NAN},
        {span, "1m30s", 9e10},      {span, "50%", NAN},
        {span, "1MiB", NAN},        {calls, "2M/s", 2e6},
        {calls, "30/min", 0.5},     {calls, "5m", NAN},
        {calls, "1/2", NAN},        {level, "10_000", 1e4},
        {level, "1,500", NAN},      {level, "1 000", NAN},
        {level, "", NAN},           {level, "nan", NAN},
        {gauge, "1.5", 1.5},        {gauge, "-0.125", -0.125},
        {gauge, "\u22123", -3},     {gauge, "50 %", 0.5},
        {gauge, "64MiB", 64 << 20}, {gauge, "250ms", 2.5e8},
        {gauge, "2.5e-3", 0.0025},  {gauge, "--1", NAN},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct sw_scale scale = cases[i].scale;
        double value = 0;
        const char *cause = sw_threshold_read(cases[i].text, &scale, &value);
        if (isnan(cases[i].value) ? !cause : cause || value != cases[i].value)
            fail_msg("\"%s\" gave %g (%s)", cases[i].text, value, cause ? cause : "accepted");
    }
}

/* A gauge that equals the threshold as the user wrote it must not be beyond it. */
TEST(a_decimal_is_the_double_that_c_would_make_of_it)
{
    unsigned seed = 1;
    for (int i = 0; i < 20000; i++) {
        char text[40];
        snprintf(text, sizeof text, "%s%u.%0*u", i % 2 ? "-" : "", pick(&seed, 1000000), (int)pick(&seed, 7),
                 pick(&seed, 1000));
        struct sw_scale scale = gauge;
        double value;
        assert_null(sw_threshold_read(text, &scale, &value));
        assert_true(value == strtod(text, NULL));
    }
}

static void set(struct sw_settings *settings, const char *flag, const char *text)
{
    char sentence[512];
    struct sw_phrase fault = sw_phrase_in(sentence, sizeof sentence);
    int index = sw_setting_claim(flag, strlen(flag), SW_AS_FLAG, &fault);
    assert_int_not_equal(index, SW_NO_SETTING);
    assert_true(sw_settings_set(settings, index, text, &fault));
}

TEST(a_rule_follows_the_nearest_section_that_is_set_in_any_order)
{
    static const char *const flags[] = {"--rule-a-b-command", "--rule-command", "--command",
                                        "--rule-c-command"};
    unsigned seed = 2;
    for (int trial = 0; trial < 200; trial++) {
        struct sw_settings settings;
        sw_named_rules_forget();
        sw_settings_init(&settings);
        unsigned nearest = 3;
        for (unsigned count = pick(&seed, 5); count; count--) {
            unsigned which = pick(&seed, 4);
            set(&settings, flags[which], flags[which]);
            nearest = which < nearest ? which : nearest;
        }
        assert_string_equal(sw_settings_for(&settings, SW_INCIDENT_RULE, "A.b")->command,
                            nearest < 3 ? flags[nearest] : "");
    }
}

TEST(every_key_of_every_rule_is_found_by_its_spellings)
{
    sw_named_rules_forget();
    char sentence[256], name[SW_RULE_NAME_SIZE];
    struct sw_phrase fault = sw_phrase_in(sentence, sizeof sentence);
    for (int slot = 0; slot < SW_MAX_NAMED_RULES; slot++) {
        snprintf(name, sizeof name, "%0*d_above", 3 + slot * 38 / 15, slot);
        assert_int_equal(sw_named_rule_claim(name, strlen(name), &fault), slot);
    }
    for (int index = 0; index < SW_SETTING_LIMIT; index++)
        for (enum sw_spelling spelling = SW_AS_VARIABLE; spelling <= SW_AS_FLAG; spelling++) {
            struct sw_name spelt = sw_setting_name(index, spelling);
            assert_int_equal(sw_setting_claim(spelt.text, strlen(spelt.text), spelling, &fault), index);
        }
    assert_int_equal(sw_named_rule_claim("more", 4, &fault), SW_NO_RULE);
}

TEST(labels_lose_their_blanks_and_quotes)
{
    const char *cursor = " env = prod ,, zone=\"a, b\",note=x=\"y\",";
    char seen[64] = "";
    struct sw_label label;
    assert_null(sw_labels_fault(cursor, &label));
    while (sw_label_next(&cursor, &label))
        snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "<%.*s|%.*s>", (int)label.name_length,
                 label.name, (int)label.value_length, label.value);
    assert_string_equal(seen, "<env|prod><zone|a, b><note|x=\"y\">");
}

TEST(a_value_trips_once_it_has_been_beyond_for_long_enough)
{
    unsigned seed = 3;
    for (int trial = 0; trial < 500; trial++) {
        unsigned seconds = pick(&seed, 4), run = 0;
        struct sw_crossing_terms terms = {pick(&seed, 2) ? SW_OF_RATE : SW_OF_LEVEL, pick(&seed, 2), -1,
                                          seconds * SECOND};
        struct sw_crossing crossing = {0};
        for (uint64_t at = SECOND; at < 40 * SECOND; at += SECOND) {
            double value = (double)pick(&seed, 7) - 4;
            run = (terms.below ? value < -1 : value > -1) ? run + 1 : 0;
            /* A level's first reading says nothing of the interval before it. */
            bool expected = run && run - (terms.sort == SW_OF_LEVEL) >= seconds;
            assert_int_equal(sw_crossing_add(&crossing, &terms, at, at + SECOND, value) == SW_STAYS_ABOVE,
                             expected);
        }
    }
}

TEST(intervals_in_which_no_span_ends_neither_trip_nor_clear_until_they_last)
{
    static const double ended[] = {0, 3, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    char verdicts[2][16] = {""};
    for (int below = 0; below < 2; below++) {
        struct sw_crossing crossing = {0};
        struct sw_crossing_terms terms = {SW_OF_DURATIONS, below, SECOND, 2 * SECOND};
        for (uint64_t i = 0; i < sizeof ended / sizeof *ended; i++)
            verdicts[below][i] = "_-+!"[sw_crossing_add(&crossing, &terms, (i + 9) * SECOND,
                                                        (i + 10) * SECOND, ended[i] * SECOND)];
    }
    assert_string_equal(verdicts[0], "_+++!++++++++_");
    assert_null(strpbrk(verdicts[1], "+!"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thresholds_are_read_in_their_counters_units),
        cmocka_unit_test(a_decimal_is_the_double_that_c_would_make_of_it),
        cmocka_unit_test(a_rule_follows_the_nearest_section_that_is_set_in_any_order),
        cmocka_unit_test(every_key_of_every_rule_is_found_by_its_spellings),
        cmocka_unit_test(labels_lose_their_blanks_and_quotes),
        cmocka_unit_test(a_value_trips_once_it_has_been_beyond_for_long_enough),
        cmocka_unit_test(intervals_in_which_no_span_ends_neither_trip_nor_clear_until_they_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
