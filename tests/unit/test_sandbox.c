/* The filters are only judged here, never installed. */
#include "tests/support/unit.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include "agent/core/base/base.h"
#include "agent/core/base/sandbox.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(test, value, skip) BPF_JUMP(BPF_JMP | BPF_##test | BPF_K, value, 0, skip)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define SPARES(...) spares((struct sock_filter[]){__VA_ARGS__}, sizeof((struct sock_filter[]){__VA_ARGS__}))
#define FORBIDDING(test, value) LOAD(nr), UNLESS(test, value, 1), RETURN(KILL_PROCESS), RETURN(ALLOW)

static bool spares(struct sock_filter *steps, size_t size)
{
    struct sock_fprog program = {(unsigned short)(size / sizeof *steps), steps};
    return sw_filter_spares_agent((uintptr_t)&program);
}

TEST(only_allowing_and_logging_spare_it)
{
    assert_true(SPARES(RETURN(ALLOW)));
    assert_true(SPARES(RETURN(LOG)));
    assert_false(SPARES(RETURN(KILL_THREAD)));
    assert_false(SPARES(RETURN(TRAP)));
    assert_false(SPARES(RETURN(ERRNO | 1)));
    assert_false(SPARES(RETURN(USER_NOTIF)));
}

TEST(it_matters_which_calls_are_forbidden)
{
    assert_true(SPARES(FORBIDDING(JEQ, SYS_reboot)));
    assert_true(SPARES(FORBIDDING(JGE, 0x40000000)));
    assert_true(SPARES(FORBIDDING(JSET, 0x40000000)));
    assert_false(SPARES(FORBIDDING(JEQ, SYS_timer_create)));
    assert_false(SPARES(FORBIDDING(JEQ, SYS_rt_sigreturn)));
    assert_false(SPARES(FORBIDDING(JGT, SYS_write)));
    assert_false(SPARES(FORBIDDING(JSET, 1)));
}

TEST(the_architecture_masks_and_jumps_are_followed)
{
    assert_true(SPARES(LOAD(arch), UNLESS(JEQ, AUDIT_ARCH_X86_64, 1), RETURN(ALLOW), RETURN(TRAP)));
    assert_false(SPARES(LOAD(arch), UNLESS(JEQ, AUDIT_ARCH_I386, 1), RETURN(ALLOW), RETURN(TRAP)));
    assert_true(SPARES(LOAD(nr), BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xffff0000), UNLESS(JEQ, 0, 1),
                       RETURN(ALLOW), RETURN(TRAP)));
    assert_true(SPARES(BPF_STMT(BPF_JMP | BPF_JA, 1), RETURN(TRAP), RETURN(ALLOW)));
}

TEST(a_condition_on_arguments_counts_as_a_refusal)
{
    assert_false(SPARES(LOAD(nr), UNLESS(JEQ, SYS_mmap, 3), LOAD(args), UNLESS(JEQ, 7, 1), RETURN(TRAP),
                        RETURN(ALLOW)));
    assert_true(SPARES(LOAD(nr), UNLESS(JEQ, SYS_reboot, 3), LOAD(args), UNLESS(JEQ, 7, 1), RETURN(TRAP),
                       RETURN(ALLOW)));
}

TEST(a_filter_without_an_end_spares_nothing)
{
    assert_false(SPARES(LOAD(nr)));
    assert_false(SPARES(BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX), RETURN(ALLOW)));
}

TEST(bad_pointers_are_left_to_the_kernel)
{
    char *pages = mmap(NULL, 2 * SW_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages + SW_PAGE_SIZE, SW_PAGE_SIZE, PROT_NONE), 0);
    memset(pages, 1, SW_PAGE_SIZE);
    uintptr_t edge = (uintptr_t)pages + SW_PAGE_SIZE;
    uint64_t word = 0;
    assert_true(sw_copy_checked(&word, edge - 8, 8));
    assert_int_equal(word, 0x0101010101010101);
    assert_false(sw_copy_checked(&word, edge - 7, 8));
    assert_false(sw_copy_checked(&word, 0, 8));
    assert_false(sw_copy_checked(&word, UINTPTR_MAX - 3, 8));
    assert_true(sw_filter_spares_agent(edge));
    assert_true(spares((struct sock_filter *)(edge - 8), 16));
    munmap(pages, 2 * SW_PAGE_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_allowing_and_logging_spare_it),
        cmocka_unit_test(it_matters_which_calls_are_forbidden),
        cmocka_unit_test(the_architecture_masks_and_jumps_are_followed),
        cmocka_unit_test(a_condition_on_arguments_counts_as_a_refusal),
        cmocka_unit_test(a_filter_without_an_end_spares_nothing),
        cmocka_unit_test(bad_pointers_are_left_to_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
