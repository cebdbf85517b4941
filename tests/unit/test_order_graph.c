#include "agent/core/base/base.h"
#include "analyzers/detect/order_graph.h"
#include "tests/support/unit.h"

#define LOCKS 5U
#define THREADS 4U
#define ORDERS 10U

static struct sw_order_graph graph;

static struct sw_order_edge random_order(uint64_t *seed)
{
    struct sw_order_edge order = {.thread = sw_random(seed) % THREADS,
                                  .guard_count = 1 + sw_random(seed) % 2};
    uint64_t held = sw_random(seed) % LOCKS, taken = (held + 1 + sw_random(seed) % (LOCKS - 1)) % LOCKS;
    order.guards[0] = order.held = (struct sw_order_lock){held + 1, sw_random(seed) % 4 == 0, false};
    order.taken = (struct sw_order_lock){taken + 1, sw_random(seed) % 4 == 0, false};
    order.guards[1] = (struct sw_order_lock){LOCKS + 1 + sw_random(seed) % 2, sw_random(seed) % 2, false};
    return order;
}

/* Plays the orders of a set at once: all must get what they hold, and then each must be kept waiting. */
static bool deadlocks(unsigned set)
{
    unsigned readers[LOCKS + 3] = {0}, writers[LOCKS + 3] = {0}, threads = 0, members = 0;
    const struct sw_order_edge *holder[LOCKS + 3] = {0}, *start = NULL;
    for (unsigned i = 0; i < graph.count; i++) {
        const struct sw_order_edge *order = &graph.orders[i];
        if (!(set >> i & 1))
            continue;
        if (threads >> order->thread & 1 || holder[order->held.id])
            return false;
        threads |= 1U << order->thread;
        holder[order->held.id] = start = order;
        members++;
        for (unsigned g = 0; g < order->guard_count; g++)
            (order->guards[g].shared ? readers : writers)[order->guards[g].id]++;
    }
    for (unsigned lock = 0; lock < LOCKS + 3; lock++)
        if (writers[lock] && writers[lock] + readers[lock] > 1)
            return false;
    const struct sw_order_edge *at = start;
    for (unsigned step = 1; at && step <= members; step++) {
        at = at->taken.shared && !writers[at->taken.id] ? NULL : holder[at->taken.id];
        if (at == start)
            return step == members;
    }
    return false;
}

static void agrees_with_brute_force(void **state)
{
    (void)state;
    unsigned longer_cycles = 0;
    for (uint64_t round = 0; round < 1000; round++) {
        uint64_t seed = round;
        sw_order_graph_clear(&graph);
        for (unsigned count = 0; count < ORDERS; count++) {
            struct sw_order_edge order = random_order(&seed);
            sw_order_graph_add(&graph, &order);
            unsigned shortest = 0, set = 0;
            for (unsigned tried = 1U << count; tried < 2U << count; tried++)
                if (deadlocks(tried) && (!shortest || (unsigned)__builtin_popcount(tried) < shortest))
                    shortest = (unsigned)__builtin_popcount(tried);
            struct sw_inversion found;
            assert_int_equal(sw_order_graph_find(&graph, UINT32_MAX, &found) ? found.length : 0, shortest);
            for (unsigned i = 0; i < shortest; i++)
                set |= 1U << found.orders[i];
            assert_true(!shortest || deadlocks(set));
            longer_cycles += shortest > 2;
        }
    }
    assert_true(longer_cycles > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_brute_force)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
