#include "analyzers/page/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/base/text.h"

#define MAX_NAME_LENGTH 400
#define THINNED "[thinned out]"

struct node {
    uint32_t parent, frame;
};

uint32_t sw_page_node(struct sw_page_stacks *stacks, uint32_t parent, const char *name,
                      enum sw_frame_kind kind)
{
    char key[1 + MAX_NAME_LENGTH + sizeof "..."] = {(char)('0' + kind)};
    size_t length = strnlen(name, MAX_NAME_LENGTH);
    char *end = mempcpy(key + 1, name, length);
    if (name[length])
        end = stpcpy(end, "...");
    struct node node = {parent, (uint32_t)sw_intern(&stacks->frames, key, (size_t)(end - key))};
    return (uint32_t)sw_intern(&stacks->nodes, &node, sizeof node) + 1;
}

uint32_t sw_page_node_of(struct sw_page_stacks *stacks, const struct sw_trace *trace)
{
    uint64_t *known = sw_map_at(&stacks->node_of_trace, trace->index);
    for (size_t depth = *known ? 0 : trace->depth; depth-- > 0;) {
        const struct sw_function *function = trace->frames[depth].function;
        *known = sw_page_node(stacks, (uint32_t)*known, function->name, function->kind);
    }
    return (uint32_t)*known;
}

void sw_page_weigh(struct sw_page_rows *rows, struct sw_page_row row, double value)
{
    if (!(value > 0))
        return;
    size_t index = sw_intern(&rows->keys, &row, sizeof row);
    if (index == rows->values.count)
        *SW_PUSH(&rows->values) = 0;
    rows->values.items[index] += value;
}

void sw_page_weigh_profile(struct sw_page_stacks *stacks, struct sw_page_rows *rows,
                           const struct sw_profile *profile)
{
    SW_EACH(stack, &profile->stacks) {
        struct sw_page_row row = {.time_ms = SW_PAGE_UNTIMED, .node = sw_page_node_of(stacks, stack->trace)};
        sw_page_weigh(rows, row, stack->value);
    }
}

static const struct node *node_at(const struct sw_page_stacks *stacks, size_t number)
{
    return stacks->nodes.keys.items[number - 1].bytes;
}

static struct sw_page_row row_at(const struct sw_page_rows *rows, size_t index)
{
    return *(const struct sw_page_row *)rows->keys.keys.items[index].bytes;
}

static void free_stacks(struct sw_page_stacks *stacks)
{
    sw_interner_free(&stacks->frames);
    sw_interner_free(&stacks->nodes);
    sw_map_free(&stacks->node_of_trace);
    sw_interner_free(&stacks->rows.keys);
    sw_interner_free(&stacks->before.keys);
    free(stacks->rows.values.items);
    free(stacks->before.values.items);
}

struct ranked {
    double weight;
    size_t node;
};

/* A parent is at least as heavy as its child and has a lower number, so it always comes first. */
static int heaviest_first(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    return a->weight != b->weight ? SW_COMPARE(b->weight, a->weight) : SW_COMPARE(a->node, b->node);
}

static void add_weights(struct ranked *ranks, const struct sw_page_rows *rows)
{
    for (size_t i = 0; i < rows->values.count; i++)
        ranks[row_at(rows, i).node].weight += rows->values.items[i];
}

static struct ranked *rank_nodes(const struct sw_page_stacks *stacks, size_t count)
{
    struct ranked *ranks = sw_alloc(count, sizeof *ranks);
    add_weights(ranks, &stacks->rows);
    add_weights(ranks, &stacks->before);
    for (size_t node = count - 1; node > SW_PAGE_ROOT; node--) {
        ranks[node].node = node;
        ranks[node_at(stacks, node)->parent].weight += ranks[node].weight;
    }
    sw_sort(ranks, count, sizeof *ranks, heaviest_first);
    return ranks;
}

static void move_rows(struct sw_page_rows *to, const struct sw_page_rows *from, const uint32_t *moved)
{
    for (size_t i = 0; i < from->values.count; i++) {
        struct sw_page_row row = row_at(from, i);
        row.node = moved[row.node];
        sw_page_weigh(to, row, from->values.items[i]);
    }
}

static void thin_out(struct sw_page_stacks *thin, const struct sw_page_stacks *stacks, size_t max_nodes)
{
    size_t count = stacks->nodes.keys.count + 1;
    SW_AUTO_FREE struct ranked *ranks = rank_nodes(stacks, count);
    SW_AUTO_FREE bool *kept = sw_alloc(count, sizeof *kept);
    SW_AUTO_FREE uint32_t *moved = sw_alloc(count, sizeof *moved);
    for (size_t rank = 0; rank < max_nodes; rank++)
        kept[ranks[rank].node] = true;
    for (size_t number = 1; number < count; number++) {
        const struct node *node = node_at(stacks, number);
        const char *frame = stacks->frames.keys.items[node->frame].bytes;
        if (kept[number])
            moved[number] =
                sw_page_node(thin, moved[node->parent], frame + 1, (enum sw_frame_kind)(*frame - '0'));
        else if (kept[node->parent])
            moved[number] = sw_page_node(thin, moved[node->parent], THINNED, SW_FRAME_KIND_OTHER);
        else
            moved[number] = moved[node->parent];
    }
    move_rows(&thin->rows, &stacks->rows, moved);
    move_rows(&thin->before, &stacks->before, moved);
}

static json_t *table_json(const struct sw_page_stacks *stacks)
{
    json_t *frames = json_array();
    json_t *parents = json_pack("[i]", 0);
    json_t *frame_numbers = json_pack("[i]", 0);
    SW_EACH(key, &stacks->frames.keys) {
        const char *frame = key->bytes;
        json_array_append_new(frames, json_pack("{so ss}", "name", sw_json_text(frame + 1), "origin",
                                                sw_frame_kinds[*frame - '0'].name));
    }
    for (size_t number = 1; number <= stacks->nodes.keys.count; number++) {
        json_array_append_new(parents, json_integer(node_at(stacks, number)->parent));
        json_array_append_new(frame_numbers, json_integer(node_at(stacks, number)->frame));
    }
    return json_pack("{so so so}", "frames", frames, "parent", parents, "frame", frame_numbers);
}

static json_t *rows_json(const struct sw_page_rows *rows)
{
    json_t *nodes = json_array();
    json_t *values = json_array();
    json_t *threads = json_array();
    json_t *times = json_array();
    for (size_t i = 0; i < rows->values.count; i++) {
        struct sw_page_row row = row_at(rows, i);
        json_array_append_new(nodes, json_integer(row.node));
        json_array_append_new(values, sw_json_number(rows->values.items[i]));
        json_array_append_new(threads, json_integer(row.thread));
        json_array_append_new(times, json_integer(row.time_ms));
    }
    return json_pack("{so so so so}", "node", nodes, "value", values, "thread", threads, "timeMs", times);
}

json_t *sw_page_stacks_finish(struct sw_page_stacks *stacks, size_t max_nodes)
{
    bool too_many = stacks->nodes.keys.count > max_nodes;
    struct sw_page_stacks thin = {0};
    if (too_many)
        thin_out(&thin, stacks, max_nodes);
    const struct sw_page_stacks *shown = too_many ? &thin : stacks;
    json_t *profile = rows_json(&shown->rows);
    json_object_set_new(profile, "stacks", table_json(shown));
    json_object_set_new(profile, "thinned", json_boolean(too_many));
    if (shown->before.values.count)
        json_object_set_new(profile, "before", rows_json(&shown->before));
    free_stacks(&thin);
    free_stacks(stacks);
    return profile;
}
