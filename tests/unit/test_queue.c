#include "tests/support/unit.h"

#include <pthread.h>
#include <sched.h>

#include "agent/core/stacks/queue.h"
#include "agent/core/state/agent.h"

#define THREADS 3U
#define EACH 3000U

static unsigned arrivals[THREADS * EACH], arrived;

static _Atomic unsigned wakings;

/* There is no watcher here. */
struct sw_agent sw_agent;

void sw_wake_watcher(void)
{
    wakings++;
}

static void receive(struct sw_message *message)
{
    assert_in_range(message->ticket, 0, THREADS * EACH - 1);
    assert_int_equal(message->frames[0], message->ticket);
    assert_int_equal(message->frames[message->capacity / sizeof(uint64_t) - 1], message->ticket);
    arrivals[message->ticket]++;
    arrived++;
}

static void post(struct sw_message *message, enum sw_message_kind kind, uint32_t number)
{
    message->kind = kind;
    message->ticket = number;
    message->frames[0] = message->frames[message->capacity / sizeof(uint64_t) - 1] = number;
    sw_queue_send(message);
}

static unsigned drain(void)
{
    memset(arrivals, 0, sizeof arrivals);
    arrived = 0;
    sw_queue_drain(receive);
    return arrived;
}

/* Sends until the queue is full, and returns how many it took. */
static unsigned fill(size_t wanted)
{
    unsigned count = 0;
    for (struct sw_message *message; (message = sw_queue_claim(wanted)); count++)
        post(message, SW_MESSAGE_SAMPLE, count);
    return count;
}

static int create(void **state)
{
    (void)state;
    return !sw_queue_create();
}

TEST(the_watcher_is_woken_before_the_queue_is_full)
{
    unsigned sent = 0;
    for (wakings = 0; !wakings; sent++)
        post(sw_queue_claim(0), SW_MESSAGE_SAMPLE, sent);
    assert_true(sent > 1);
    assert_true(fill(0) > sent);
    drain();
}

TEST(a_full_queue_refuses_and_then_recovers)
{
    unsigned slots = fill(0);
    assert_true(slots > 0);
    assert_false(sw_queue_empty());
    assert_int_equal(drain(), slots);
    assert_true(sw_queue_empty());
    assert_int_equal(fill(0), slots);
    struct sw_message *large = sw_queue_claim(100000);
    assert_true(large->capacity >= 100000);
    sw_queue_discard(large);
    assert_int_equal(drain(), slots);
    /* When the large ones are gone, a small one is better than none. */
    unsigned usual = fill(4000);
    assert_int_equal(drain(), usual);
    unsigned all = fill(100000);
    assert_true(all > usual);
    assert_int_equal(drain(), all);
}

TEST(a_sender_that_stops_half_way_holds_up_no_other)
{
    struct sw_message *slow = sw_queue_claim(0);
    post(sw_queue_claim(0), SW_MESSAGE_SAMPLE, 1);
    assert_int_equal(drain(), 1);
    post(slow, SW_MESSAGE_SAMPLE, 2);
    assert_int_equal(drain(), 1);
    assert_int_equal(arrivals[2], 1);
}

TEST(a_child_keeps_only_the_stacks)
{
    unsigned slots = fill(0);
    drain();
    post(sw_queue_claim(0), SW_MESSAGE_SAMPLE, 1);
    post(sw_queue_claim(0), SW_MESSAGE_STACK, 2);
    assert_non_null(sw_queue_claim(0));
    sw_queue_forked();
    assert_int_equal(drain(), 1);
    assert_int_equal(arrivals[2], 1);
    assert_int_equal(fill(0), slots);
    drain();
}

static void *send_many(void *argument)
{
    for (uint32_t i = 0; i < EACH; i++) {
        struct sw_message *message;
        while (!(message = sw_queue_claim(i % 7 ? 0 : 100000)))
            sched_yield();
        post(message, SW_MESSAGE_SAMPLE, (uint32_t)(uintptr_t)argument * EACH + i);
    }
    return NULL;
}

TEST(each_message_of_several_threads_arrives_once)
{
    pthread_t threads[THREADS];
    drain();
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, send_many, (void *)i), 0);
    for (; arrived < THREADS * EACH; sched_yield())
        sw_queue_drain(receive);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < SW_COUNT_OF(arrivals); i++)
        assert_int_equal(arrivals[i], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_watcher_is_woken_before_the_queue_is_full),
        cmocka_unit_test(a_full_queue_refuses_and_then_recovers),
        cmocka_unit_test(a_sender_that_stops_half_way_holds_up_no_other),
        cmocka_unit_test(a_child_keeps_only_the_stacks),
        cmocka_unit_test(each_message_of_several_threads_arrives_once),
    };
    return cmocka_run_group_tests(tests, create, NULL);
}
