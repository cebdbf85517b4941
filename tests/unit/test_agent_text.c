#include "tests/support/unit.h"

#include <errno.h>
#include <fcntl.h>

#include "agent/core/base/text.h"

TEST(formatting_says_whether_it_fitted)
{
    char out[4];
    assert_true(sw_put_text(out, sizeof out, "%d", 123));
    assert_false(sw_put_text(out, sizeof out, "%d", 4567));
    assert_string_equal(out, "456");
}

TEST(numbers_are_taken_one_after_another)
{
    const char *text = " \t18446744073709551615 0x7fAb ff-12ab";
    assert_int_equal(sw_take_number(&text, 10), UINT64_MAX);
    assert_int_equal(sw_take_number(&text, 16), 0x7fab);
    assert_int_equal(sw_take_number(&text, 16), 0xff);
    assert_int_equal(sw_take_number(&text, 10), 0);
    text++;
    assert_int_equal(sw_take_number(&text, 10), 12);
    assert_string_equal(text, "ab");
    assert_int_equal(sw_number_after("A:\t1\nB:\t 22 kB\n", "\nB:", 9), 22);
    assert_int_equal(sw_number_after("A:\t1\n", "\nB:", 9), 9);
}

TEST(any_name_becomes_a_plain_file_name)
{
    char out[12], name[20];
    sw_file_name_of(out, sizeof out, "g++-12.2");
    assert_string_equal(out, "g++-12.2");
    sw_file_name_of(out, sizeof out, NULL);
    assert_string_equal(out, "_");
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        for (size_t i = 0; i < sizeof name; i++)
            name[i] = (char)pick(&seed, 256);
        name[pick(&seed, sizeof name)] = '\0';
        sw_file_name_of(out, sizeof out, name);
        assert_in_range(strnlen(out, sizeof out), 1, sizeof out - 1);
        assert_int_equal(strspn(out, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-"),
                         strlen(out));
        assert_null(strchr(".-", out[0]));
    }
}

TEST(reading_ends_the_text_and_keeps_errno)
{
    char out[6];
    assert_int_equal(sw_read_text(AT_FDCWD, "/proc/self/status", out, sizeof out), 5);
    assert_string_equal(out, "Name:");
    errno = EDOM;
    assert_int_equal(sw_read_text(AT_FDCWD, "/proc/self/absent", out, sizeof out), -ENOENT);
    assert_int_equal(errno, EDOM);
    assert_string_equal(out, "");
    assert_string_equal(sw_error_text(-ENOENT), "No such file or directory");
    assert_string_equal(sw_error_text(-4000), "unknown error");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formatting_says_whether_it_fitted),
        cmocka_unit_test(numbers_are_taken_one_after_another),
        cmocka_unit_test(any_name_becomes_a_plain_file_name),
        cmocka_unit_test(reading_ends_the_text_and_keeps_errno),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
