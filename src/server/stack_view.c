#include "server/stack_view.h"

#include "wire/odd_one.h"

static json_t *text_view(Bytes bytes)
{
    g_autofree char *text = g_strndup(bytes.size > 0 ? (const char *)bytes.data : "", bytes.size);
    return json_from_bytes(text);
}

static json_t *process_view(const StackProcess *process)
{
    return json_pack("{sI sI so}", "task", (json_int_t)process->task, "pid", (json_int_t)process->pid, "rank",
                     process->rank == STACK_NO_RANK ? json_null() : json_integer(process->rank));
}

static json_t *group_view(const StackProcess *example, bool is_odd)
{
    json_t *frames = json_array();
    for (Bytes rest = example->frames; rest.size > 0;)
        json_array_append_new(frames, text_view(stack_take_frame(&rest)));
    return json_pack("{sb s[] so so so so so}", "odd", is_odd, "processes", "command",
                     text_view(example->command), "frames", frames, "doing", text_view(example->doing),
                     "state", text_view(example->state), "text", text_view(example->text));
}

/* `known` has the groups so far, by their likeness. */
static json_t *find_group(json_t *groups, GHashTable *known, const StackProcess *process, bool is_odd)
{
    json_t *group = g_hash_table_lookup(known, &process->likeness);
    if (!group) {
        group = group_view(process, is_odd);
        g_hash_table_insert(known, (void *)&process->likeness, group);
        json_array_append_new(groups, group);
    }
    return group;
}

json_t *stacks_view(Stacks *stacks, bool is_gang)
{
    AUTO_COMPARISON comparison = stacks_compare(stacks, is_gang);
    g_autoptr(GHashTable) known = g_hash_table_new(g_int64_hash, g_int64_equal);
    json_t *groups = json_array();
    if (comparison.odd)
        (void)find_group(groups, known, comparison.odd, true);
    if (comparison.typical)
        (void)find_group(groups, known, comparison.typical, false);
    for (size_t index = 0; index < stacks->count; index++) {
        const StackProcess *process = &stacks->processes[index];
        json_array_append_new(json_object_get(find_group(groups, known, process, false), "processes"),
                              process_view(process));
    }
    return json_pack("{so so so}", "summary", text_view(buffer_bytes(&comparison.text)), "odd",
                     comparison.odd ? process_view(comparison.odd) : json_null(), "groups", groups);
}
