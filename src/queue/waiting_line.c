#include "queue/waiting_line.h"

typedef struct Shape {
    Need need;
    Resources least; /* the fewest cores and the least memory of any of its tasks */
    bool passes_filter;
    GSequence *tickets; /* by rank; never empty */
} Shape;

struct WaitingLine {
    GTree *by_cores;  /* of Shape, which it owns */
    GTree *by_memory; /* the same in another order */
    GTree *leaders;   /* Rank to Ticket: the first of each shape that passes the filter */
    NeedFilter filter;
    const void *filter_data;
};

int rank_compare(Rank left, Rank right)
{
    return left.priority != right.priority ? COMPARE(right.priority, left.priority)
                                           : COMPARE(left.id, right.id);
}

static int compare_ranks(const void *left, const void *right)
{
    return rank_compare(*(const Rank *)left, *(const Rank *)right);
}

static int compare_tickets(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    return rank_compare(((const Ticket *)left)->rank, ((const Ticket *)right)->rank);
}

static int compare_shapes(const void *left_shape, const void *right_shape, void *by_memory)
{
    const Shape *left = left_shape;
    const Shape *right = right_shape;
    int order = by_memory ? COMPARE(left->least.memory, right->least.memory)
                          : COMPARE(left->least.millicores, right->least.millicores);
    return order ? order : need_compare(left->need, right->need);
}

static Shape shape_of(Need need)
{
    Shape shape = {.need = need, .least = {.millicores = INT64_MAX, .memory = INT64_MAX}};
    for (size_t index = 0; index < need.demand_count; index++) {
        shape.least.millicores = MIN(shape.least.millicores, need.demands[index].amount.millicores);
        shape.least.memory = MIN(shape.least.memory, need.demands[index].amount.memory);
    }
    return shape;
}

static void shape_free(void *data)
{
    Shape *shape = data;
    need_clear(&shape->need);
    g_sequence_free(shape->tickets);
    g_free(shape);
}

WaitingLine *waiting_line_new(NeedFilter filter, const void *data)
{
    WaitingLine *line = g_new(WaitingLine, 1);
    *line = (WaitingLine){
        .by_cores = g_tree_new_full(compare_shapes, GINT_TO_POINTER(false), NULL, shape_free),
        .by_memory = g_tree_new_with_data(compare_shapes, GINT_TO_POINTER(true)),
        .leaders = g_tree_new(compare_ranks),
        .filter = filter,
        .filter_data = data,
    };
    return line;
}

void waiting_line_free(WaitingLine *line)
{
    if (!line)
        return;
    g_tree_unref(line->leaders);
    g_tree_unref(line->by_memory);
    g_tree_unref(line->by_cores);
    g_free(line);
}

static Ticket *leader_of(const Shape *shape)
{
    return g_sequence_get(g_sequence_get_begin_iter(shape->tickets));
}

static void list_leader(WaitingLine *line, const Shape *shape)
{
    Ticket *leader = leader_of(shape);
    if (shape->passes_filter)
        g_tree_insert(line->leaders, &leader->rank, leader);
}

void waiting_line_refilter(WaitingLine *line)
{
    g_tree_remove_all(line->leaders);
    for (GTreeNode *node = g_tree_node_first(line->by_cores); node; node = g_tree_node_next(node)) {
        Shape *shape = g_tree_node_value(node);
        shape->passes_filter = line->filter(line->filter_data, shape->need);
        list_leader(line, shape);
    }
}

void waiting_line_add(WaitingLine *line, Ticket *ticket)
{
    Shape key = shape_of(ticket->need);
    Shape *shape = g_tree_lookup(line->by_cores, &key);
    if (shape) {
        g_tree_remove(line->leaders, &leader_of(shape)->rank);
    } else {
        shape = g_new(Shape, 1);
        *shape = (Shape){need_copy(key.need), key.least, line->filter(line->filter_data, key.need),
                         g_sequence_new(NULL)};
        g_tree_insert(line->by_cores, shape, shape);
        g_tree_insert(line->by_memory, shape, shape);
    }
    ticket->position = g_sequence_insert_sorted(shape->tickets, ticket, compare_tickets, NULL);
    list_leader(line, shape);
}

void waiting_line_remove(WaitingLine *line, Ticket *ticket)
{
    Shape key = shape_of(ticket->need);
    Shape *shape = g_tree_lookup(line->by_cores, &key);
    g_tree_remove(line->leaders, &leader_of(shape)->rank);
    g_sequence_remove(g_steal_pointer(&ticket->position));
    if (g_sequence_is_empty(shape->tickets)) {
        g_tree_remove(line->by_memory, &key);
        g_tree_remove(line->by_cores, &key);
    } else {
        list_leader(line, shape);
    }
}

Ticket *waiting_line_next(const WaitingLine *line, const Rank *after)
{
    GTreeNode *node = after ? g_tree_upper_bound(line->leaders, after) : g_tree_node_first(line->leaders);
    return node ? g_tree_node_value(node) : NULL;
}

Resources waiting_line_least_need(const WaitingLine *line)
{
    const Shape *fewest_cores = g_tree_node_key(g_tree_node_first(line->by_cores));
    const Shape *least_memory = g_tree_node_key(g_tree_node_first(line->by_memory));
    return (Resources){.millicores = fewest_cores->least.millicores, .memory = least_memory->least.memory};
}
