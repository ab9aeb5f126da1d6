#include "queue/waiting_line.h"

#define NO_LEAST_NEED ((Resources){INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX})

enum {
    CACHE_LINE = 64,
};

typedef struct Rank {
    int64_t priority;
    uint64_t seniority; /* the ticket's less 1, so that none comes last */
    int64_t id;
} Rank;

typedef struct Lane {
    const FairShare *share;
    GTree *leaders; /* Rank to Shape: that of the first ticket of each */
    GQueue order;   /* the same shapes, which are quicker to walk so */

    /* Of the walk. */
    Shape *position; /* NULL if the ticket there has been removed */
    Rank rank;
    double standing;
    bool flag;
} Lane;

struct Shape {
    GList link; /* first, so that a link is its shape */
    Ticket *leader;
    const Demand *demands; /* these two are the leader's */
    Rank rank;
    Findings findings;
    GTree *followers; /* of Ticket, by rank; NULL until there is one */
    Lane *lane;
    guint hash;
};

struct WaitingLine {
    GHashTable *shapes; /* a set */
    GHashTable *lanes;  /* by share */
    Resources least;    /* of all shapes since the line was last empty */

    GPtrArray *heap; /* of the lanes that the walk has not finished; the present one is first */
    bool is_visiting;
    int64_t now;
};

static Rank rank_of(const Ticket *ticket)
{
    return (Rank){ticket->terms.priority, (uint64_t)ticket->seniority - 1, ticket->terms.id};
}

static int compare_classes(const Rank *left, const Rank *right)
{
    int order = COMPARE(right->priority, left->priority);
    return order ? order : COMPARE(left->seniority, right->seniority);
}

static int compare_ranks(const void *left, const void *right)
{
    int order = compare_classes(left, right);
    return order ? order : COMPARE(((const Rank *)left)->id, ((const Rank *)right)->id);
}

static int compare_tickets(const void *left, const void *right)
{
    Rank ranks[] = {rank_of(left), rank_of(right)};
    return compare_ranks(&ranks[0], &ranks[1]);
}

/* Shapes */

static guint hash_shape(const void *shape)
{
    return ((const Shape *)shape)->hash;
}

static gboolean are_alike(const void *left_shape, const void *right_shape)
{
    const Ticket *left = ((const Shape *)left_shape)->leader;
    const Ticket *right = ((const Shape *)right_shape)->leader;
    return left == right ||
           (left->terms.share == right->terms.share && left->terms.duration == right->terms.duration &&
            memcmp(left->terms.quotas, right->terms.quotas, sizeof left->terms.quotas) == 0 &&
            memcmp(&left->terms.amount, &right->terms.amount, sizeof(Resources)) == 0 &&
            need_equal(left->need, right->need));
}

static guint hash_ticket(const Ticket *ticket)
{
    uint64_t hash = hash_mix(need_hash(ticket->need), (uintptr_t)ticket->terms.share);
    return (guint)hash_mix(hash, ticket->terms.duration);
}

static void shape_free(void *data)
{
    Shape *shape = data;
    g_clear_pointer(&shape->followers, g_tree_unref);
    g_free(shape);
}

static void lane_free(void *lane)
{
    g_tree_unref(((Lane *)lane)->leaders);
    g_free(lane);
}

WaitingLine *waiting_line_new(void)
{
    WaitingLine *line = g_new(WaitingLine, 1);
    *line = (WaitingLine){
        .shapes = g_hash_table_new_full(hash_shape, are_alike, shape_free, NULL),
        .lanes = g_hash_table_new_full(NULL, NULL, NULL, lane_free),
        .least = NO_LEAST_NEED,
        .heap = g_ptr_array_new(),
    };
    return line;
}

void waiting_line_free(WaitingLine *line)
{
    g_ptr_array_unref(line->heap);
    g_hash_table_unref(line->lanes);
    g_hash_table_unref(line->shapes);
    g_free(line);
}

static Lane *find_lane(WaitingLine *line, const FairShare *share)
{
    Lane *lane = g_hash_table_lookup(line->lanes, share);
    if (lane)
        return lane;
    lane = g_new(Lane, 1);
    *lane = (Lane){share, .leaders = g_tree_new(compare_ranks)};
    g_hash_table_insert(line->lanes, (FairShare *)share, lane);
    return lane;
}

static void lower_least_need(WaitingLine *line, Need need)
{
    Resources most = {0};
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        line->least.millicores = MIN(line->least.millicores, demand->amount.millicores);
        line->least.memory = MIN(line->least.memory, demand->amount.memory);
        most.milligpus = MAX(most.milligpus, demand->amount.milligpus);
        most.npus = MAX(most.npus, demand->amount.npus);
    }
    line->least.milligpus = MIN(line->least.milligpus, most.milligpus);
    line->least.npus = MIN(line->least.npus, most.npus);
}

static void lead(Shape *shape, Ticket *ticket)
{
    shape->leader = ticket;
    shape->rank = rank_of(ticket);
    shape->demands = ticket->need.demands;
    GTreeNode *before = g_tree_node_previous(g_tree_insert_node(shape->lane->leaders, &shape->rank, shape));
    g_queue_insert_after_link(&shape->lane->order, before ? g_tree_node_value(before) : NULL, &shape->link);
}

static void withdraw_leader(Shape *shape)
{
    g_tree_remove(shape->lane->leaders, &shape->rank);
    g_queue_unlink(&shape->lane->order, &shape->link);
    shape->lane->position = NULL;
}

static void follow(Shape *shape, Ticket *ticket)
{
    if (!shape->followers)
        shape->followers = g_tree_new(compare_tickets);
    g_tree_insert(shape->followers, ticket, ticket);
}

void waiting_line_add(WaitingLine *line, Ticket *ticket)
{
    Shape key = {.leader = ticket, .hash = hash_ticket(ticket)};
    Shape *shape = g_hash_table_lookup(line->shapes, &key);
    if (!shape) {
        shape = g_memdup2(&key, sizeof key);
        shape->lane = find_lane(line, ticket->terms.share);
        g_hash_table_add(line->shapes, shape);
        lower_least_need(line, ticket->need);
        lead(shape, ticket);
    } else if (compare_tickets(ticket, shape->leader) < 0) {
        withdraw_leader(shape);
        follow(shape, shape->leader);
        lead(shape, ticket);
    } else {
        follow(shape, ticket);
    }
    ticket->shape = shape;
}

void waiting_line_remove(WaitingLine *line, Ticket *ticket)
{
    Shape *shape = g_steal_pointer(&ticket->shape);
    if (ticket != shape->leader) {
        g_tree_remove(shape->followers, ticket);
        return;
    }
    withdraw_leader(shape);
    GTreeNode *first = shape->followers ? g_tree_node_first(shape->followers) : NULL;
    if (first) {
        lead(shape, g_tree_node_value(first));
        g_tree_remove(shape->followers, shape->leader);
    } else {
        g_hash_table_remove(line->shapes, shape);
    }
    if (g_hash_table_size(line->shapes) == 0)
        line->least = NO_LEAST_NEED;
}

Findings *ticket_findings(const Ticket *ticket)
{
    return &ticket->shape->findings;
}

Resources waiting_line_least_need(const WaitingLine *line)
{
    return line->least;
}

GPtrArray *waiting_line_list(const WaitingLine *line, bool (*test)(const Ticket *, const void *),
                             const void *data, guint limit)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(GList) lanes = g_hash_table_get_values(line->lanes);
    for (const GList *item = lanes; item; item = item->next) {
        const Shape *shape = (const Shape *)((const Lane *)item->data)->order.head;
        for (; shape && found->len <= limit && test(shape->leader, data);
             shape = (const Shape *)shape->link.next) {
            g_ptr_array_add(found, shape->leader);
            GTreeNode *node = shape->followers ? g_tree_node_first(shape->followers) : NULL;
            for (; node && found->len <= limit && test(g_tree_node_value(node), data);
                 node = g_tree_node_next(node))
                g_ptr_array_add(found, g_tree_node_value(node));
        }
    }
    return found->len <= limit ? g_steal_pointer(&found) : NULL;
}

/* Walks */

static int compare_lanes(const void *left_place, const void *right_place)
{
    const Lane *left = *(Lane *const *)left_place;
    const Lane *right = *(Lane *const *)right_place;
    int order = compare_classes(&left->rank, &right->rank);
    order = order ? order : COMPARE(left->standing, right->standing);
    return order ? order : COMPARE(left->rank.id, right->rank.id);
}

static void sink_first_lane(GPtrArray *heap)
{
    void **lanes = heap->pdata;
    for (guint parent = 0, child = 1; child < heap->len; parent = child, child = 2 * child + 1) {
        if (child + 1 < heap->len && compare_lanes(&lanes[child + 1], &lanes[child]) < 0)
            child++;
        if (compare_lanes(&lanes[parent], &lanes[child]) < 0)
            return;
        void *lane = lanes[parent];
        lanes[parent] = lanes[child];
        lanes[child] = lane;
    }
}

static void weigh(Lane *lane, int64_t now)
{
    lane->standing = lane->share ? share_standing(lane->share, now) : 0;
}

static void prefetch(const void *memory, size_t size)
{
    for (size_t offset = 0; offset < size + CACHE_LINE - 1; offset += CACHE_LINE)
        __builtin_prefetch((const char *)memory + MIN(offset, size - 1));
}

/* False at the lane's end. Most of a long walk would be spent waiting for memory, so that is asked for ahead.
 */
static bool move_to(Lane *lane, Shape *position)
{
    lane->position = position;
    if (!position)
        return false;
    lane->rank = position->rank;
    const Shape *next = (const Shape *)position->link.next;
    if (next) {
        prefetch(next->leader, sizeof(Ticket));
        prefetch(next->demands, sizeof(Demand));
    }
    if (next && next->link.next)
        prefetch(next->link.next, sizeof(Shape));
    return true;
}

static Shape *find_next(const Lane *lane)
{
    if (lane->position)
        return (Shape *)lane->position->link.next;
    GTreeNode *node = g_tree_upper_bound(lane->leaders, &lane->rank);
    return node ? g_tree_node_value(node) : NULL;
}

static void enter_lane(void *share G_GNUC_UNUSED, void *lane, void *walked)
{
    WaitingLine *line = walked;
    if (!move_to(lane, (Shape *)((Lane *)lane)->order.head))
        return;
    ((Lane *)lane)->flag = false;
    weigh(lane, line->now);
    g_ptr_array_add(line->heap, lane);
}

void waiting_line_begin_walk(WaitingLine *line, int64_t now)
{
    line->now = now;
    line->is_visiting = false;
    g_ptr_array_set_size(line->heap, 0);
    g_hash_table_foreach(line->lanes, enter_lane, line);
    g_ptr_array_sort(line->heap, compare_lanes);
}

void waiting_line_skip_lane(WaitingLine *line)
{
    g_ptr_array_remove_index_fast(line->heap, 0);
    sink_first_lane(line->heap);
    line->is_visiting = false;
}

static void step_on(WaitingLine *line)
{
    Lane *lane = line->heap->pdata[0];
    if (!lane->position)
        weigh(lane, line->now);
    if (move_to(lane, find_next(lane)))
        sink_first_lane(line->heap);
    else
        waiting_line_skip_lane(line);
}

Ticket *waiting_line_next(WaitingLine *line)
{
    if (line->is_visiting)
        step_on(line);
    line->is_visiting = line->heap->len > 0;
    if (!line->is_visiting)
        return NULL;
    const Lane *lane = line->heap->pdata[0];
    return lane->position->leader;
}

bool *waiting_line_lane_flag(const WaitingLine *line)
{
    return &((Lane *)line->heap->pdata[0])->flag;
}
