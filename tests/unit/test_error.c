#include "tests/support/unit.h"

#include <errno.h>

#include "analyzers/base/error.h"

TEST(an_error_can_be_wrapped_in_more_words)
{
    struct sw_error error;
    assert_false(sw_fail_errno(&error, -ENOENT, "cannot open %s", "a"));
    assert_int_equal(error.number, ENOENT);
    assert_false(sw_fail(&error, "--input: %s", error.text));
    assert_string_equal(error.text, "--input: cannot open a: No such file or directory");
}

TEST(further_sentences_follow_the_first)
{
    struct sw_error error = {0};
    sw_fail_more(&error, "one");
    sw_fail_more(&error, "t\nwo");
    assert_int_equal(error.size, sizeof "one\0t\nwo");
    assert_memory_equal(error.text, "one\0t\nwo", error.size);
}

TEST(sentences_stop_when_the_error_is_full)
{
    struct sw_error error = {0};
    for (int i = 0; i < SW_ERROR_SIZE; i++)
        sw_fail_more(&error, "fault %d", i);
    assert_in_range(error.size, SW_ERROR_SIZE - 1, SW_ERROR_SIZE);
    assert_int_equal(error.text[error.size - 1], '\0');
    assert_string_equal(error.text, "fault 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_can_be_wrapped_in_more_words),
        cmocka_unit_test(further_sentences_follow_the_first),
        cmocka_unit_test(sentences_stop_when_the_error_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
