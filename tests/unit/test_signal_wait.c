#include "analyzers/detect/signal_wait.h"
#include "tests/support/unit.h"

/* Each letter is a thread: j joins, c waits on a condition, m for a mutex, o on its own semaphore, and a
 * digit on that semaphore of another's. */
static bool awaits(const char *threads)
{
    struct sw_standstill standstill = {0};
    for (const char *at = threads; *at; at++) {
        enum sw_wait_kind kind = *at == 'j'   ? SW_WAIT_JOIN
                                 : *at == 'c' ? SW_WAIT_CONDITION
                                 : *at == 'm' ? SW_WAIT_MUTEX
                                              : SW_WAIT_SEMAPHORE;
        sw_standstill_add(&standstill, kind, (uint64_t)*at, *at == 'o');
    }
    return sw_standstill_may_await_signal(&standstill);
}

static void idle_services_may_await_a_signal(void **state)
{
    (void)state;
    assert_true(awaits("o") && awaits("ooo") && awaits("o111") && awaits("1cc") && awaits("jc"));
}

static void deadlocks_do_not(void **state)
{
    (void)state;
    assert_false(awaits("o12") || awaits("om") || awaits("jj") || awaits("jcc"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idle_services_may_await_a_signal),
        cmocka_unit_test(deadlocks_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
