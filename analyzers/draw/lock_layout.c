#include "analyzers/draw/lock_layout.h"

#include <stdlib.h>

#include "analyzers/base/memory.h"
#include "analyzers/base/text.h"

/* With more leaves than this on one node, the last that is drawn stands for the rest. */
enum { MAX_LEAVES = 6 };

static void link_nodes(struct sw_lock_node *nodes, size_t count, const struct sw_lock_drawing *drawing)
{
    size_t threads = drawing->thread_count;
    for (size_t i = 0; i < count; i++) {
        size_t target = i < threads ? drawing->threads[i].waits_for : drawing->locks[i - threads].holder;
        bool known = target < (i < threads ? drawing->lock_count : threads);
        nodes[i].next = known ? target + (i < threads ? threads : 0) : SW_DRAWN_NONE;
        if (known)
            nodes[nodes[i].next].incoming++;
    }
}

static void hide_crowds(struct sw_lock_node *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].incoming || nodes[i].next == SW_DRAWN_NONE)
            continue;
        struct sw_lock_node *target = &nodes[nodes[i].next];
        if (target->shown_leaves < MAX_LEAVES) {
            target->shown_leaves++;
            target->crowd = i;
        } else {
            nodes[i].hidden = true;
            nodes[target->crowd].stands_for++;
        }
    }
}

static size_t rows_of(const struct sw_lock_node *node)
{
    return node->rows ? node->rows : 1;
}

/* Strips leaves until only cycles are left, adding up the rows of each tree. Returns how many it stripped,
 * which `order` lists. */
static size_t strip_trees(struct sw_lock_node *nodes, size_t count, size_t *order)
{
    size_t stripped = 0;
    for (size_t i = count; i-- > 0;)
        if (nodes[i].incoming == 0)
            order[stripped++] = i;
    for (size_t i = 0; i < stripped; i++) {
        const struct sw_lock_node *node = &nodes[order[i]];
        if (node->next == SW_DRAWN_NONE)
            continue;
        nodes[node->next].rows += node->hidden ? 0 : rows_of(node);
        if (--nodes[node->next].incoming == 0)
            order[stripped++] = node->next;
    }
    for (size_t i = 0; i < count; i++)
        nodes[i].in_cycle = nodes[i].incoming > 0;
    return stripped;
}

static void place(struct sw_lock_layout *layout, struct sw_lock_node *node, long column, size_t row)
{
    node->placed = true;
    node->column = column;
    node->row = row;
    layout->first_column = column < layout->first_column ? column : layout->first_column;
    layout->last_column = column > layout->last_column ? column : layout->last_column;
}

/* Threads and locks alternate, so a cycle's length is even and each node has another facing it. */
static void place_cycle(struct sw_lock_layout *layout, size_t first, size_t *cycle)
{
    size_t length = 0;
    for (size_t node = first; length == 0 || node != first; node = layout->nodes[node].next)
        cycle[length++] = node;
    for (size_t i = 0; i < length / 2; i++) {
        struct sw_lock_node *left = &layout->nodes[cycle[i]], *right = &layout->nodes[cycle[length - 1 - i]];
        place(layout, left, 0, layout->rows);
        place(layout, right, 1, layout->rows);
        layout->rows += rows_of(left) > rows_of(right) ? rows_of(left) : rows_of(right);
    }
    layout->cycles++;
}

static void place_in_tree(struct sw_lock_layout *layout, struct sw_lock_node *node)
{
    if (node->next == SW_DRAWN_NONE) {
        place(layout, node, 0, layout->rows);
        layout->rows += rows_of(node);
        return;
    }
    struct sw_lock_node *target = &layout->nodes[node->next];
    bool leftwards = target->column < 0 || (target->column == 0 && target->in_cycle);
    place(layout, node, target->column + (leftwards ? -1 : 1), target->row + target->rows_given);
    target->rows_given += rows_of(node);
}

void sw_lock_lay_out(struct sw_lock_layout *layout, const struct sw_lock_drawing *drawing)
{
    size_t count = drawing->thread_count + drawing->lock_count;
    struct sw_lock_node *nodes = sw_alloc(count + 1, sizeof *nodes);
    size_t *order = sw_alloc(count + 1, sizeof *order);
    *layout = (struct sw_lock_layout){.nodes = nodes, .count = count};
    link_nodes(nodes, count, drawing);
    hide_crowds(nodes, count);
    size_t stripped = strip_trees(nodes, count, order);
    for (size_t i = 0; i < count; i++)
        if (nodes[i].in_cycle && !nodes[i].placed)
            place_cycle(layout, i, order + stripped);
    for (size_t i = stripped; i-- > 0;)
        if (!nodes[order[i]].hidden)
            place_in_tree(layout, &nodes[order[i]]);
    free(order);
}

static char *describe_place(const char *verb, const char *place)
{
    return place ? sw_format("%s in %s", verb, place) : NULL;
}

struct sw_lock_caption sw_lock_caption(const struct sw_lock_drawing *drawing, size_t node)
{
    if (node < drawing->thread_count) {
        const struct sw_drawn_thread *thread = &drawing->threads[node];
        return (struct sw_lock_caption){sw_text_safe(thread->name, SW_TEXT_PLAIN),
                                        sw_format("thread %ld%s%s", thread->tid, thread->fate ? ", " : "",
                                                  thread->fate ? thread->fate : ""),
                                        describe_place("waits", thread->waits_in)};
    }
    const struct sw_drawn_lock *lock = &drawing->locks[node - drawing->thread_count];
    return (struct sw_lock_caption){sw_text_safe(lock->name, SW_TEXT_PLAIN),
                                    sw_format("%s", lock->sort ? lock->sort : "lock"),
                                    describe_place("taken", lock->taken_in)};
}

void sw_lock_caption_free(struct sw_lock_caption *caption)
{
    free(caption->name);
    free(caption->kind);
    free(caption->place);
}

const char *sw_lock_relation(const struct sw_lock_drawing *drawing, size_t node)
{
    if (node < drawing->thread_count)
        return "waits for";
    const char *relation = drawing->locks[node - drawing->thread_count].relation;
    return relation ? relation : "held by";
}
