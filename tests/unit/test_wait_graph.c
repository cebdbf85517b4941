#include "tests/support/unit.h"

#include "analyzers/detect/wait_graph.h"

#define MAX_NODES 12
#define LONG 100000U

struct graph {
    struct sw_wait_node nodes[MAX_NODES];
    struct sw_wait_edge edges[2 * MAX_NODES];
    uint32_t node_count, edge_count;
    bool doomed[MAX_NODES], reaches[MAX_NODES][MAX_NODES];
};

static void invent(struct graph *graph, unsigned *seed)
{
    /* What an earlier search left behind must not matter. */
    memset(graph->reaches, 0, sizeof graph->reaches);
    uint32_t count = graph->node_count = 1 + pick(seed, MAX_NODES);
    graph->edge_count = pick(seed, 2 * count + 1);
    for (uint32_t i = 0; i < count; i++)
        graph->nodes[i].doomed = graph->doomed[i] = pick(seed, 12) == 0;
    for (struct sw_wait_edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++) {
        edge->waiter = pick(seed, count);
        edge->owner = pick(seed, count);
        graph->reaches[edge->waiter][edge->owner] = true;
    }
    for (uint32_t via = 0; via < count; via++)
        for (uint32_t from = 0; from < count; from++)
            for (uint32_t to = 0; to < count; to++)
                graph->reaches[from][to] |= graph->reaches[from][via] && graph->reaches[via][to];
}

static enum sw_thread_role role_by_brute_force(const struct graph *graph, uint32_t node)
{
    if (graph->doomed[node] || graph->reaches[node][node])
        return SW_ROLE_CULPRIT;
    for (uint32_t other = 0; other < graph->node_count; other++)
        if (graph->reaches[node][other] && (graph->doomed[other] || graph->reaches[other][other]))
            return SW_ROLE_BLOCKED;
    return SW_ROLE_BYSTANDER;
}

TEST(roles_agree_with_brute_force)
{
    static struct graph graph;
    unsigned seed = 1, seen[SW_ROLE_BLOCKED + 1] = {0};
    for (int round = 0; round < 20000; round++) {
        invent(&graph, &seed);
        size_t found = sw_find_deadlocks(graph.nodes, graph.node_count, graph.edges, graph.edge_count),
               culprits = 0;
        for (uint32_t node = 0; node < graph.node_count; node++) {
            enum sw_thread_role role = role_by_brute_force(&graph, node);
            assert_int_equal(graph.nodes[node].role, role);
            culprits += role == SW_ROLE_CULPRIT;
            seen[role]++;
        }
        assert_int_equal(found, culprits);
    }
    for (int role = 0; role <= SW_ROLE_BLOCKED; role++)
        assert_true(seen[role] > 1000);
}

TEST(an_empty_graph_has_no_deadlock)
{
    assert_int_equal(sw_find_deadlocks(NULL, 0, NULL, 0), 0);
}

TEST(a_very_long_cycle_and_the_chain_that_is_left_of_it)
{
    static struct sw_wait_node nodes[LONG];
    static struct sw_wait_edge edges[LONG];
    for (uint32_t i = 0; i < LONG; i++)
        edges[i] = (struct sw_wait_edge){.waiter = i, .owner = (i + 1) % LONG};
    assert_int_equal(sw_find_deadlocks(nodes, LONG, edges, LONG), LONG);
    assert_int_equal(sw_find_deadlocks(nodes, LONG, edges, LONG - 1), 0);
    assert_int_equal(nodes[0].role, SW_ROLE_BYSTANDER);
    edges[LONG - 1].owner = LONG - 1;
    assert_int_equal(sw_find_deadlocks(nodes, LONG, edges, LONG), 1);
    assert_int_equal(nodes[0].role, SW_ROLE_BLOCKED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(roles_agree_with_brute_force),
        cmocka_unit_test(an_empty_graph_has_no_deadlock),
        cmocka_unit_test(a_very_long_cycle_and_the_chain_that_is_left_of_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
