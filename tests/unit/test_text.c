#include <float.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "analyzers/base/json.h"
#include "analyzers/base/short_name.h"
#include "analyzers/base/text.h"

static void assert_safe(const char *untrusted, enum sw_text_style style, const char *expected)
{
    SW_AUTO_FREE char *safe = sw_text_safe(untrusted, style);
    assert_string_equal(safe, expected);
}

static void unsafe_characters_are_spelled_out(void **state)
{
    (void)state;
    assert_safe("a\n\x1b[2J\xff", SW_TEXT_PLAIN, "a\\n\\x1b[2J\\xff");
    assert_safe("\xc2\x9b\xe2\x80\xa8", SW_TEXT_PLAIN, "\\u009b\\u2028");
    assert_safe("\xc0\xaf\xed\xa0\x80\xe2\x82", SW_TEXT_PLAIN, "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
    assert_safe("caf\xc3\xa9 \xf0\x9f\x94\xa5", SW_TEXT_PLAIN, "caf\xc3\xa9 \xf0\x9f\x94\xa5");
    assert_safe("[u8; 4]", SW_TEXT_FOLDED, "[u8: 4]");
    assert_safe("<a href=\"&'\">", SW_TEXT_XML, "&lt;a href=&quot;&amp;&#39;&quot;&gt;");
    assert_safe("\"\\\n", SW_TEXT_QUOTED, "\\\"\\\\\\\\n");
}

static void any_bytes_become_one_line_of_valid_text(void **state)
{
    (void)state;
    unsigned short seed[3] = {4, 5, 6};
    for (int trial = 0; trial < 5000; trial++) {
        char bytes[12] = "";
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)nrand48(seed);
        json_t *text = sw_json_text(bytes); /* jansson refuses invalid UTF-8 */
        assert_non_null(text);
        for (const char *at = json_string_value(text); *at; at++)
            assert_true((unsigned char)*at >= ' ' && *at != 0x7f);
        assert_safe(json_string_value(text), SW_TEXT_PLAIN, json_string_value(text));
        json_decref(text);
    }
}

static void numbers_read_naturally(void **state)
{
    (void)state;
    assert_string_equal(sw_format_size(1023).text, "1023 B");
    assert_string_equal(sw_format_size(4.1 * 1048576).text, "4.1 MiB");
    assert_string_equal(sw_format_size(1048575).text, "1.0 MiB");
    assert_string_equal(sw_format_size(-41.0 * 1048576).text, "-41 MiB");
    assert_string_equal(sw_format_duration(250e6).text, "250 ms");
    assert_string_equal(sw_format_duration(999.9e6).text, "1.0 s");
    assert_string_equal(sw_format_duration(200e9).text, "3 min 20 s");
    assert_string_equal(sw_format_duration(72 * 3600e9).text, "3 d");
    assert_string_equal(sw_format_count(-1234567).text, "-1,234,567");
    assert_string_equal(sw_format_percent(0.004).text, "0.4%");
    assert_string_equal(sw_format_rate(0.8e9, SW_UNIT_NS).text, "80%");
    assert_string_equal(sw_format_time(86400000000000).text, "1970-01-02T00:00:00Z");
}

static void the_largest_number_leaves_json_readable(void **state)
{
    (void)state;
    json_t *numbers = json_pack("[oo]", sw_json_number(DBL_MAX), sw_json_number(-1e300));
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    sw_json_write(out, numbers);
    SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
    json_t *read_back = json_loads(text, 0, NULL);
    assert_true(json_equal(read_back, numbers));
    json_decref(read_back);
    json_decref(numbers);
}

static void long_template_arguments_are_left_out(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"Table<int, 4>::insert", "Table<int, 4>::insert"},
        {"std::vector<Page, std::allocator<Page> >::push_back", "std::vector<...>::push_back"},
        {"A<std::pair<long, long> >::f<std::pair<long, long> >", "A<...>::f<...>"},
        {"A<std::pair<long, long> >::operator<<", "A<...>::operator<<"},
        {"operator<< <std::char_traits<char> >", "operator<< <...>"},
        {"call<&Account::operator>, Account>::operator->", "call<...>::operator->"},
        {"<alloc::vec::Vec<T> as core::clone::Clone>::clone",
         "<alloc::vec::Vec<T> as core::clone::Clone>::clone"},
        {"run<fn(u32) -> core::option::Option<u32>>", "run<...>"},
        {"cut<std::pair<long, std::pair<lo...", "cut<...>"},
        {"never<closed, however long it may be", "never<closed, however long it may be"},
    };
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        SW_AUTO_FREE char *name = sw_short_name(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unsafe_characters_are_spelled_out),
        cmocka_unit_test(any_bytes_become_one_line_of_valid_text),
        cmocka_unit_test(numbers_read_naturally),
        cmocka_unit_test(long_template_arguments_are_left_out),
        cmocka_unit_test(the_largest_number_leaves_json_readable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
