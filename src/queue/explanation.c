#include "queue/explanation.h"

#include <inttypes.h>

#include "base/units.h"

/* "1 CPU", "0.5 CPUs". */
static char *describe_cores(int64_t millicores)
{
    g_autofree char *number = cores_format(millicores);
    return g_strconcat(number, millicores == 1000 ? " CPU" : " CPUs", NULL);
}

/* "1 GPU", "4 A100 GPUs". */
static char *describe_gpus(Need need)
{
    return g_strdup_printf("%" PRId64 " %s%sGPU%s", need.amount.gpus, need.gpu_model ? need.gpu_model : "",
                           need.gpu_model ? " " : "", need.amount.gpus == 1 ? "" : "s");
}

/* The most of each resource in any place that is open to the job, and the most cards of each model. */
static Resources survey(const GPtrArray *pools, Need need, GTree *cards)
{
    Resources most = {0};
    for (guint pool_index = 0; pool_index < pools->len; pool_index++) {
        const Pool *pool = pools->pdata[pool_index];
        for (guint index = 0; index < pool->places->len && pool_is_open_to(pool, need); index++) {
            const Place *place = pool->places->pdata[index];
            most.millicores = MAX(most.millicores, pool->capacity.millicores);
            most.memory = MAX(most.memory, pool->capacity.memory);
            if (place_is_of_kind(place, need))
                most.gpus = MAX(most.gpus, place->gpus);
            const Place *largest = place->gpus > 0 ? g_tree_lookup(cards, place->gpu_model) : place;
            if (!largest || largest->gpus < place->gpus)
                g_tree_insert(cards, (char *)place->gpu_model, (Place *)place);
        }
    }
    return most;
}

static char *explain_lack_of_gpus(Need need, GTree *cards)
{
    g_autofree char *wanted = describe_gpus(need);
    if (g_tree_nnodes(cards) == 0)
        return g_strdup_printf("needs %s, and there is none", wanted);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "needs %s%s, and a machine has at most", wanted,
                    !need.gpu_model && g_tree_nnodes(cards) > 1 ? " of one model" : "");
    const char *separator = " ";
    for (GTreeNode *node = g_tree_node_first(cards); node; node = g_tree_node_next(node)) {
        const Place *place = g_tree_node_value(node);
        g_string_append_printf(text, "%s%" PRId64 " of %s", separator, place->gpus, place->gpu_model);
        separator = ", ";
    }
    return g_string_free(text, FALSE);
}

static char *explain_excess(const GPtrArray *pools, Need need)
{
    g_autoptr(GTree) cards = g_tree_new((GCompareFunc)g_strcmp0);
    Resources most = survey(pools, need, cards);
    if (resources_fit(most, (Resources){0}))
        return g_strdup("needs a machine, and there is none");
    if (need.amount.gpus > most.gpus)
        return explain_lack_of_gpus(need, cards);
    g_autofree char *cores = describe_cores(need.amount.millicores);
    g_autofree char *memory = size_format(need.amount.memory);
    if (need.amount.millicores > most.millicores) {
        g_autofree char *most_cores = cores_format(most.millicores);
        return g_strdup_printf("needs %s, and there %s only %s", cores,
                               most.millicores == 1000 ? "is" : "are", most_cores);
    }
    if (need.amount.memory > most.memory) {
        g_autofree char *most_memory = size_describe(most.memory);
        return g_strdup_printf("needs %s of memory, and there is only %s", memory, most_memory);
    }
    if (need.amount.gpus == 0)
        return g_strdup_printf("needs %s and %s of memory, and no machine has both", cores, memory);
    g_autofree char *gpus = describe_gpus(need);
    return g_strdup_printf("needs %s, %s and %s of memory, and no machine has them all", gpus, cores, memory);
}

/* Takes the text. */
static char *name_pinned_pool(char *text, Need need)
{
    if (!need.pool)
        return text;
    char *whole = g_strdup_printf("%s on %s, which has its files", text, need.pool);
    g_free(text);
    return whole;
}

char *explain_misfit(const GPtrArray *pools, Need need)
{
    return name_pinned_pool(explain_excess(pools, need), need);
}

char *explain_shortage(const Place *place, Need need)
{
    Resources room = place_room(place);
    Resources capacity = place_capacity(place);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    if (need.amount.gpus > room.gpus) {
        g_autofree char *wanted = describe_gpus(need);
        g_ptr_array_add(
            parts, g_strdup_printf("%s (%" PRId64 " of %" PRId64 " free)", wanted, room.gpus, capacity.gpus));
    }
    if (need.amount.millicores > room.millicores) {
        g_autofree char *wanted = describe_cores(need.amount.millicores);
        g_autofree char *left = cores_format(room.millicores);
        g_autofree char *all = cores_format(capacity.millicores);
        g_ptr_array_add(parts, g_strdup_printf("%s (%s of %s free)", wanted, left, all));
    }
    if (need.amount.memory > room.memory) {
        g_autofree char *wanted = size_format(need.amount.memory);
        g_autofree char *left = size_describe(room.memory);
        g_autofree char *all = size_describe(capacity.memory);
        g_ptr_array_add(parts, g_strdup_printf("%s of memory (%s of %s free)", wanted, left, all));
    }
    g_ptr_array_add(parts, NULL);
    g_autofree char *text = g_strjoinv(" and ", (char **)parts->pdata);
    return name_pinned_pool(g_strconcat("waiting for ", text, NULL), need);
}
