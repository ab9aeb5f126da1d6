#include "queue/waiting_line.h"

typedef enum Measure {
    BY_CORES,
    BY_MEMORY,
    BY_GPUS,
    BY_NPUS,
    MEASURE_COUNT,
} Measure;

typedef struct Shape {
    Need need;
    int64_t least[MEASURE_COUNT]; /* as waiting_line_least_need() counts it */
    bool passes_filter;
    GSequence *tickets; /* by rank; never empty */
} Shape;

struct WaitingLine {
    GTree *shapes[MEASURE_COUNT]; /* the same in each order; the first owns them */
    GTree *leaders;               /* Rank to Ticket: the first of each shape that passes the filter */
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

static int compare_shapes(const void *left_shape, const void *right_shape, void *measure)
{
    const Shape *left = left_shape;
    const Shape *right = right_shape;
    int order = COMPARE(left->least[GPOINTER_TO_INT(measure)], right->least[GPOINTER_TO_INT(measure)]);
    return order ? order : need_compare(left->need, right->need);
}

static Shape shape_of(Need need)
{
    Shape shape = {.need = need, .least = {[BY_CORES] = INT64_MAX, [BY_MEMORY] = INT64_MAX}};
    for (size_t index = 0; index < need.demand_count; index++) {
        Resources amount = need.demands[index].amount;
        shape.least[BY_CORES] = MIN(shape.least[BY_CORES], amount.millicores);
        shape.least[BY_MEMORY] = MIN(shape.least[BY_MEMORY], amount.memory);
        shape.least[BY_GPUS] = MAX(shape.least[BY_GPUS], amount.milligpus);
        shape.least[BY_NPUS] = MAX(shape.least[BY_NPUS], amount.npus);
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
        .leaders = g_tree_new(compare_ranks),
        .filter = filter,
        .filter_data = data,
    };
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        line->shapes[measure] =
            g_tree_new_full(compare_shapes, GINT_TO_POINTER(measure), NULL, measure == 0 ? shape_free : NULL);
    return line;
}

void waiting_line_free(WaitingLine *line)
{
    if (!line)
        return;
    g_tree_unref(line->leaders);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        g_tree_unref(line->shapes[measure]);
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
    for (GTreeNode *node = g_tree_node_first(line->shapes[0]); node; node = g_tree_node_next(node)) {
        Shape *shape = g_tree_node_value(node);
        shape->passes_filter = line->filter(line->filter_data, shape->need);
        list_leader(line, shape);
    }
}

void waiting_line_add(WaitingLine *line, Ticket *ticket)
{
    Shape key = shape_of(ticket->need);
    Shape *shape = g_tree_lookup(line->shapes[0], &key);
    if (shape) {
        g_tree_remove(line->leaders, &leader_of(shape)->rank);
    } else {
        shape = g_memdup2(&key, sizeof key);
        shape->need = need_copy(key.need);
        shape->passes_filter = line->filter(line->filter_data, key.need);
        shape->tickets = g_sequence_new(NULL);
        for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
            g_tree_insert(line->shapes[measure], shape, shape);
    }
    ticket->position = g_sequence_insert_sorted(shape->tickets, ticket, compare_tickets, NULL);
    list_leader(line, shape);
}

void waiting_line_remove(WaitingLine *line, Ticket *ticket)
{
    Shape key = shape_of(ticket->need);
    Shape *shape = g_tree_lookup(line->shapes[0], &key);
    g_tree_remove(line->leaders, &leader_of(shape)->rank);
    g_sequence_remove(g_steal_pointer(&ticket->position));
    if (g_sequence_is_empty(shape->tickets)) {
        for (int measure = MEASURE_COUNT - 1; measure >= 0; measure--)
            g_tree_remove(line->shapes[measure], &key);
    } else {
        list_leader(line, shape);
    }
}

Ticket *waiting_line_next(const WaitingLine *line, const Rank *after)
{
    GTreeNode *node = after ? g_tree_upper_bound(line->leaders, after) : g_tree_node_first(line->leaders);
    return node ? g_tree_node_value(node) : NULL;
}

static int64_t least_of(const WaitingLine *line, Measure measure)
{
    const Shape *first = g_tree_node_key(g_tree_node_first(line->shapes[measure]));
    return first->least[measure];
}

Resources waiting_line_least_need(const WaitingLine *line)
{
    return (Resources){least_of(line, BY_CORES), least_of(line, BY_MEMORY), least_of(line, BY_GPUS),
                       least_of(line, BY_NPUS)};
}
