#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analyzers/draw/flame_tree.h"
#include "analyzers/draw/lock_layout.h"
#include "analyzers/draw/svg.h"

enum { ROUNDS = 300, MAX_ITEMS = 24, MAX_DEPTH = 5 };

static size_t pick(size_t bound)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (size_t)nrand48(seed) % bound;
}

static char *captured;
static size_t captured_size;

static FILE *capture(void)
{
    free(captured);
    return open_memstream(&captured, &captured_size);
}

static double value_under(const struct sw_profile *profile, const char **path, size_t depth)
{
    double sum = 0;
    SW_EACH(stack, &profile->stacks) {
        const struct sw_trace *trace = stack->trace;
        size_t same = 0;
        while (same < depth && same < trace->depth &&
               !strcmp(trace->frames[trace->depth - 1 - same].function->name, path[same + 1]))
            same++;
        sum += same == depth ? stack->value : 0;
    }
    return sum;
}

static void check_tree(const struct sw_flame_tree *tree, const struct sw_profile *profile)
{
    const char *path[MAX_DEPTH + 2] = {0};
    double next_start[MAX_DEPTH + 2] = {0}, own = 0;
    for (size_t i = 0; i < tree->node_count; i++) {
        const struct sw_flame_node *node = &tree->nodes[i];
        const char *name = tree->labels.items[node->label].name;
        assert_true(!path[node->depth] || strcasecmp(path[node->depth], name) < 0);
        path[node->depth] = name;
        path[node->depth + 1] = NULL;
        assert_true(node->total == value_under(profile, path, node->depth));
        assert_true(node->start == next_start[node->depth]);
        next_start[node->depth] += node->total;
        next_start[node->depth + 1] = node->start;
        own += node->self;
    }
    assert_true(own == value_under(profile, path, 0));
}

static void flame_siblings_are_sorted_and_as_wide_as_their_stacks(void **state)
{
    (void)state;
    static const char *const names[] = {"a", "B", "c", "cc"};
    for (int round = 0; round < ROUNDS; round++) {
        struct sw_tracer tracer = {0};
        struct sw_profile profile = {0};
        sw_frame_list frames = {0};
        for (size_t count = pick(MAX_ITEMS); count > 0; count--) {
            /* Frames that differ only in their modules are drawn as one. */
            for (size_t depth = 1 + pick(MAX_DEPTH); depth > 0; depth--)
                *SW_PUSH(&frames) =
                    sw_frame_named(&tracer, names[pick(4)], names[pick(2)], SW_FRAME_KIND_PROGRAM);
            sw_profile_add(&profile, sw_trace_of_frames(&tracer, &frames), (double)pick(9));
        }
        struct sw_flame_tree tree = sw_flame_tree_build(NULL, &profile, &(struct sw_flame){0});
        check_tree(&tree, &profile);
        sw_flame_tree_free(&tree);
        free(frames.items);
        sw_profile_free(&profile);
        sw_tracer_free(&tracer);
    }
}

static void flame_with_no_usable_value_says_so(void **state)
{
    (void)state;
    const double values[] = {0, -1, NAN, INFINITY};
    struct sw_tracer tracer = {0};
    struct sw_profile profile = {0};
    sw_frame_list frames = {0};
    for (size_t i = 0; i < SW_COUNT_OF(values); i++) {
        for (size_t depth = 0; depth <= i; depth++)
            *SW_PUSH(&frames) = sw_frame_named(&tracer, "unseen", NULL, SW_FRAME_KIND_PROGRAM);
        struct sw_weighted stack = {.trace = sw_trace_of_frames(&tracer, &frames), .value = values[i]};
        sw_profile_put(&profile, stack, NULL);
    }
    FILE *out = capture();
    assert_true(sw_flame_write_svg(out, NULL, &profile, &(struct sw_flame){0}));
    free(frames.items);
    sw_profile_free(&profile);
    sw_tracer_free(&tracer);
    fclose(out);
    assert_non_null(strstr(captured, "Nothing was sampled"));
    assert_null(strstr(captured, "unseen"));
}

static void a_failed_write_is_reported(void **state)
{
    (void)state;
    FILE *full = fopen("/dev/full", "w");
    assert_false(sw_flame_write_svg(full, NULL, &(struct sw_profile){0}, &(struct sw_flame){0}));
    assert_false(sw_lock_graph_write_svg(full, &(struct sw_lock_drawing){0}));
    assert_false(sw_lock_graph_write_dot(full, &(struct sw_lock_drawing){0}));
    fclose(full);
}

static void text_is_cut_between_characters(void **state)
{
    (void)state;
    FILE *out = capture();
    for (size_t room = 0; room <= 4; room++) {
        sw_svg_write_fitted(out, "<\u00e9\u4e16x", room);
        fputc('|', out);
    }
    fclose(out);
    assert_string_equal(captured, "|\u2026|&lt;\u2026|&lt;\u00e9\u2026|&lt;\u00e9\u4e16x|");
}

static bool leads_back(const struct sw_lock_layout *layout, size_t first)
{
    size_t node = layout->nodes[first].next;
    for (size_t steps = 0; steps < layout->count && node != SW_DRAWN_NONE && node != first; steps++)
        node = layout->nodes[node].next;
    return node == first;
}

static void check_layout(const struct sw_lock_layout *layout)
{
    size_t accounted = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const struct sw_lock_node *node = &layout->nodes[i];
        assert_int_equal(node->in_cycle, leads_back(layout, i));
        if (node->hidden)
            continue;
        accounted += 1 + node->stands_for;
        assert_true(node->row < layout->rows);
        assert_true(node->column >= layout->first_column && node->column <= layout->last_column);
        assert_true(node->next == SW_DRAWN_NONE ||
                    labs(layout->nodes[node->next].column - node->column) <= 1);
        for (const struct sw_lock_node *other = layout->nodes; other < node; other++)
            assert_true(other->hidden || other->row != node->row || other->column != node->column);
    }
    assert_int_equal(accounted, layout->count);
}

static void any_lock_graph_has_its_cycles_found_and_a_place_for_each_node(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        struct sw_drawn_thread threads[MAX_ITEMS];
        struct sw_drawn_lock locks[MAX_ITEMS];
        struct sw_lock_drawing drawing = {NULL, threads, pick(MAX_ITEMS), locks, pick(MAX_ITEMS)};
        for (size_t i = 0; i < MAX_ITEMS; i++) { /* an index past the end must read as none */
            threads[i] = (struct sw_drawn_thread){.waits_for = pick(drawing.lock_count + 1)};
            locks[i] = (struct sw_drawn_lock){.holder = pick(drawing.thread_count + 1)};
        }
        struct sw_lock_layout layout;
        sw_lock_lay_out(&layout, &drawing);
        check_layout(&layout);
        free(layout.nodes);
    }
}

static void dot_has_waits_and_holds_and_quotes_names(void **state)
{
    (void)state;
    const struct sw_drawn_thread thread = {"a\"]; b", 7, 0, "f x.c:1", NULL};
    const struct sw_drawn_lock lock = {"m\\", 0, NULL, NULL, NULL};
    FILE *out = capture();
    assert_true(sw_lock_graph_write_dot(out, &(struct sw_lock_drawing){"title", &thread, 1, &lock, 1}));
    fclose(out);
    assert_non_null(strstr(captured, "n0 [label=\"a\\\"]; b\\nthread 7\\nwaits in f x.c:1\""));
    assert_non_null(strstr(captured, "n1 [label=\"m\\\\\\nlock\""));
    assert_non_null(strstr(captured, "n0 -> n1 [label=\"waits for\", color=firebrick]"));
    assert_non_null(strstr(captured, "n1 -> n0 [label=\"held by\", color=firebrick]"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flame_siblings_are_sorted_and_as_wide_as_their_stacks),
        cmocka_unit_test(flame_with_no_usable_value_says_so),
        cmocka_unit_test(a_failed_write_is_reported),
        cmocka_unit_test(text_is_cut_between_characters),
        cmocka_unit_test(any_lock_graph_has_its_cycles_found_and_a_place_for_each_node),
        cmocka_unit_test(dot_has_waits_and_holds_and_quotes_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
