#include "tests/support/unit.h"

#include <pthread.h>

/* The test leaves a slot half written, as a signal handler that jumps away would. */
#include "agent/core/calls/call_log.c" // NOLINT(bugprone-suspicious-include)

#define THREADS 3U
#define EACH 20000U

/* There is no agent here. */
struct sw_agent sw_agent;
static struct sw_thread threads[THREADS];
static uint32_t arrived[THREADS], expected_seeds[THREADS];
static _Atomic unsigned finished;

void sw_wake_watcher(void)
{
}

bool sw_in_own_process(void)
{
    return true;
}

struct sw_thread *sw_thread_after(const struct sw_thread *previous)
{
    size_t index = previous ? (size_t)(previous - threads) + 1 : 0;
    return index < THREADS ? &threads[index] : NULL;
}

/* Most are empty, and some too long. */
static void make_name(unsigned *seed, char name[2 * SW_IO_TARGET_SIZE])
{
    size_t length = pick(seed, 4) ? 0 : pick(seed, SW_IO_TARGET_SIZE + 20);
    for (size_t i = 0; i < length; i++)
        name[i] = (char)('a' + pick(seed, 26));
    name[length] = '\0';
}

static void *send_calls(void *argument)
{
    struct sw_thread *self = argument;
    unsigned index = (unsigned)(self - threads), seed = index + 1;
    for (uint32_t i = 0; i < EACH; i++) {
        char name[2 * SW_IO_TARGET_SIZE];
        make_name(&seed, name);
        sw_call_log_add(self, &(struct sw_logged_call){.row.serial = i, .thread = index}, name);
    }
    finished++;
    return NULL;
}

static void check_call(struct sw_logged_call *call, const char *name)
{
    char expected[2 * SW_IO_TARGET_SIZE];
    make_name(&expected_seeds[call->thread], expected);
    expected[SW_IO_TARGET_SIZE - 1] = '\0';
    assert_int_equal(call->row.serial, arrived[call->thread]++);
    assert_string_equal(name, expected);
}

static void count_call(struct sw_logged_call *call, const char *name)
{
    arrived[call->thread] += !*name;
}

TEST(calls_arrive_once_and_in_order_with_their_names)
{
    pthread_t senders[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        expected_seeds[i] = i + 1;
        assert_int_equal(pthread_create(&senders[i], NULL, send_calls, &threads[i]), 0);
    }
    while (finished < THREADS)
        sw_call_log_drain(check_call, false);
    sw_call_log_drain(check_call, false);
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(senders[i], NULL);
        assert_int_equal(arrived[i], EACH);
    }
    sw_call_log_shrink();
    assert_null(chunks[0]);
}

TEST(a_slot_that_stays_half_written_is_given_up_and_counted)
{
    uint64_t lost = sw_call_log_lost(SW_ALLOW_IO);
    arrived[0] = 0;
    sw_call_log_add(threads, &(struct sw_logged_call){0}, NULL);
    shared.head += 3;
    sw_call_log_add(threads, &(struct sw_logged_call){0}, NULL);
    for (int i = 0; i < 2; i++) {
        sw_call_log_drain(count_call, false);
        assert_int_equal(arrived[0], 1);
        sw_call_log_renew(own.renewed_ns + SW_SECOND);
    }
    sw_call_log_drain(count_call, false);
    assert_int_equal(arrived[0], 2);
    assert_int_equal(sw_call_log_lost(SW_ALLOW_IO), lost + 1);
}

static unsigned admitted_of(unsigned calls, enum sw_wait_kind kind, uint64_t length_ns)
{
    unsigned admitted = 0;
    while (calls--)
        admitted += sw_call_log_admit(threads, kind, length_ns);
    return admitted;
}

TEST(a_flood_leaves_room_for_the_other_sort_and_for_long_calls)
{
    uint64_t lost = sw_call_log_lost(SW_ALLOW_IO);
    sw_call_log_renew(own.renewed_ns + 100 * SW_SECOND);
    assert_int_equal(admitted_of(200000, SW_WAIT_READ, 1000), 1 << 17);
    assert_int_equal(sw_call_log_lost(SW_ALLOW_IO) - lost, 200000 - (1 << 17));
    assert_int_equal(admitted_of(10, SW_WAIT_MUTEX, 1000), 10);
    assert_int_equal(admitted_of(10, SW_WAIT_READ, SW_SECOND), 10);
    sw_call_log_renew(own.renewed_ns + SW_SECOND / 2);
    assert_int_equal(admitted_of(200000, SW_WAIT_WRITE, 1000), 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_arrive_once_and_in_order_with_their_names),
        cmocka_unit_test(a_slot_that_stays_half_written_is_given_up_and_counted),
        cmocka_unit_test(a_flood_leaves_room_for_the_other_sort_and_for_long_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
