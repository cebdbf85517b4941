#include "tests/support/unit.h"

#include <unistd.h>

#include "injector/serve/guard.h"
#include "injector/serve/history.h"
#include "tests/support/live_recording.h"

#define SECOND 1000000000ULL

static struct in6_addr host_of(const char *name)
{
    struct in6_addr host;
    assert_true(sw_address_of_name(name, &host));
    return host;
}

TEST(addresses_read_back_as_they_are_written)
{
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct sw_address address = {host_of(round % 2 ? "0.0.0.0" : "::"), (uint16_t)pick(&seed, 65536)},
                          again;
        for (int i = round % 2 ? 12 : 0; i < 16; i++)
            address.host.s6_addr[i] = (uint8_t)(pick(&seed, 2) ? pick(&seed, 256) : 0);
        char *text = sw_address_text(&address);
        assert_true(sw_address_parse(text, &again));
        assert_memory_equal(&again.host, &address.host, sizeof address.host);
        assert_int_equal(again.port, address.port);
        free(text);
    }
}

TEST(only_loopback_is_loopback)
{
    static const char *const names[] = {
        "localhost:1", "127.9.9.9:1",   "[::1]:1", "[::ffff:127.0.0.1]:1", "9470",
        ":1",          "192.0.2.127:1", "[::]:1",  "[::127.0.0.1]:1",      "[2001:db8::1]:1"};
    for (size_t i = 0; i < SW_COUNT_OF(names); i++) {
        struct sw_address address;
        assert_true(sw_address_parse(names[i], &address));
        assert_int_equal(sw_address_is_loopback(&address.host), i < 5);
    }
}

TEST(beyond_loopback_the_address_called_and_the_machines_name_will_do)
{
    struct sw_guard guard = {.hosts = "", .listening = host_of("::")};
    struct in6_addr called = host_of("192.0.2.1");
    char own[SW_HOST_NAME_SIZE] = "";
    gethostname(own, sizeof own - 1);
    assert_true(sw_guard_takes_host(&guard, "192.0.2.1:9470", &called));
    assert_true(sw_guard_takes_host(&guard, own, &called));
    assert_false(sw_guard_takes_host(&guard, "192.0.2.2:9470", &called));
    assert_false(sw_guard_takes_host(&guard, "other.example", &called));
    guard.hosts = "[2001:db8::1]:9470, 192.0.2.*";
    assert_true(sw_guard_takes_host(&guard, "192.0.2.2:9470", &called));
    assert_true(sw_guard_takes_host(&guard, "[2001:db8::1]", &called));
}

TEST(no_mixture_with_a_foreign_name_is_taken)
{
    static const char *const parts[] = {"localhost", "127.0.0.1", "::1", "[", "]", ":",
                                        "80",        ".",         "@",   "/", " ", "x"};
    struct sw_guard guard = {.hosts = "", .listening = host_of("localhost")};
    unsigned seed = 2, taken = 0;
    for (int round = 0; round < 50000; round++) {
        char header[64], *end = header;
        for (unsigned count = 1 + pick(&seed, 6); count--;)
            end = stpcpy(end, parts[pick(&seed, SW_COUNT_OF(parts))]);
        if (!sw_guard_takes_host(&guard, header, &guard.listening))
            continue;
        taken++;
        assert_null(strpbrk(header, "x@/ "));
    }
    assert_true(taken > 100);
}

static void build_wait(struct sw_builder *builder)
{
    uint32_t stack = SW_BUILD_STACK(builder, sw_build_frame(builder, (void *)build_wait));
    sw_build_record(builder, SW_RECORD_LOCK_SAMPLES, NULL, &(struct sw_lock_sample_row){stack, 2, 1000}, 1);
}

TEST(totals_outlast_a_trim_and_old_samples_go)
{
    struct sw_builder builder;
    sw_builder_begin(&builder);
    sw_build_process(&builder, "myapp", 4242);
    sw_build_frame(&builder, (void *)build_wait);
    size_t from = builder.size;
    build_wait(&builder);
    size_t to = builder.size;
    build_wait(&builder);
    int writer = sw_live_create();
    sw_live_write(writer, &builder, builder.size);
    struct sw_history history;
    sw_history_open(&history, sw_live_open(writer), "test");
    const struct sw_series_history *locks = &history.series[SW_SERIES_LOCK];
    sw_history_update(&history, SECOND, SECOND);
    assert_int_equal(locks->recent.count, 2);

    sw_builder_trim(&builder, from, to, 1);
    sw_live_write(writer, &builder, builder.size);
    sw_history_update(&history, SECOND, SECOND);
    assert_int_equal(locks->totals.items[0].count, 4);

    sw_builder_trim(&builder, from, from, 2);
    builder.time_ns = 100 * SECOND;
    build_wait(&builder);
    sw_live_write(writer, &builder, builder.size);
    sw_history_update(&history, 100 * SECOND, 100 * SECOND);
    assert_true(sw_history_is_whole(&history));
    assert_int_equal(locks->totals.count, 1);
    assert_int_equal(locks->totals.items[0].count, 6);
    assert_int_equal(locks->totals.items[0].weight, 3000);
    assert_int_equal(locks->recent.count, 1);
    assert_int_equal(history.recording->stacks.count, 2);
    sw_history_close(&history);
    close(writer);
    sw_builder_free(&builder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_read_back_as_they_are_written),
        cmocka_unit_test(only_loopback_is_loopback),
        cmocka_unit_test(beyond_loopback_the_address_called_and_the_machines_name_will_do),
        cmocka_unit_test(no_mixture_with_a_foreign_name_is_taken),
        cmocka_unit_test(totals_outlast_a_trim_and_old_samples_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
