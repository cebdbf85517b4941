#include "tests/support/unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzers/read/kernel_names.h"

#define TEXT 0xffffffff81000000ULL

static int file_with(const char *text, char path[32])
{
    int fd = memfd_create("text", 0);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    snprintf(path, 32, "/proc/self/fd/%d", fd);
    return fd;
}

static struct sw_kernel_names *names_from(const char *symbols)
{
    char symbols_path[32];
    char boot_path[32];
    int fds[] = {file_with(symbols, symbols_path), file_with("this\n", boot_path)};
    struct sw_kernel_names *names = sw_kernel_names_read(symbols_path, boot_path);
    close(fds[0]);
    close(fds[1]);
    return names;
}

static void names_only_the_kernels_own_code_on_the_same_boot(void **state)
{
    (void)state;
    struct sw_kernel_names *names = names_from("ffffffff81000000 T first\n"
                                               "ffffffff81000100 t second.isra.0\n"
                                               "ffffffff81000200 T _etext\n"
                                               "ffffffffc0000000 t loaded\t[module]\n");
    assert_string_equal(sw_kernel_function(names, "this\n", TEXT + 0xff), "first");
    assert_string_equal(sw_kernel_function(names, "this\n", TEXT + 0x100), "second");
    assert_null(sw_kernel_function(names, "this\n", TEXT - 1));
    assert_null(sw_kernel_function(names, "this\n", TEXT + 0x200));
    assert_null(sw_kernel_function(names, "this\n", 0xffffffffc0000001));
    assert_null(sw_kernel_function(names, "another\n", TEXT));
    sw_kernel_names_free(names);
}

static void hidden_addresses_give_no_names(void **state)
{
    (void)state;
    struct sw_kernel_names *names = names_from("0000000000000000 T first\n0000000000000000 T _etext\n");
    assert_null(sw_kernel_function(names, "this\n", TEXT));
    sw_kernel_names_free(names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_only_the_kernels_own_code_on_the_same_boot),
        cmocka_unit_test(hidden_addresses_give_no_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
