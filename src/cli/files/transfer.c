#include "cli/files/transfer.h"

#include <inttypes.h>

#include "base/units.h"
#include "cli/output.h"

static void item_clear(void *data)
{
    Item *item = data;
    g_free(item->remote);
    g_free(item->local);
    g_free(item->root);
    json_decref(item->entry);
}

void transfer_add(Transfer *transfer, Item item)
{
    g_array_append_val(transfer->items, item);
    transfer->total_size += item.size;
    progress_update(&transfer->progress, "Finding", transfer->items->len, 0);
}

void transfer_report(Transfer *transfer, const GError *error)
{
    progress_clear(&transfer->progress);
    print_error("%s", error->message);
    transfer->call->exit_status = EXIT_FAILURE;
    transfer->is_given_up |= error_is(error, ERROR_UNREACHABLE) || error_is(error, ERROR_CLOUD_UNREACHABLE) ||
                             error_is(error, ERROR_DISK_FULL) || error_is(error, ERROR_UNAUTHENTICATED);
}

void transfer_advance(Transfer *transfer, int64_t count, int64_t position)
{
    transfer->moved_size += count;
    progress_update(&transfer->progress, transfer->activity, transfer->done_size + position,
                    MAX(transfer->total_size, 1));
}

static void copy_items(Transfer *transfer)
{
    for (guint index = 0; index < transfer->items->len && !transfer->is_given_up; index++) {
        Item *item = &g_array_index(transfer->items, Item, index);
        g_autoptr(GError) error = NULL;
        if (!item->copy(transfer, item, &error))
            transfer_report(transfer, error);
        transfer->done_size += item->size;
    }
    progress_clear(&transfer->progress);
}

static void print_summary(const Transfer *transfer, const char *verb)
{
    g_autofree char *count = count_describe(transfer->files, "file");
    g_autofree char *size = size_describe(transfer->moved_size);
    g_autoptr(json_t) summary =
        json_pack("{sI sI sI}", "files", (json_int_t)transfer->files, "size",
                  (json_int_t)transfer->moved_size, "unchanged", (json_int_t)transfer->unchanged);
    if (transfer->call->json)
        print_json(summary);
    else if (transfer->unchanged > 0)
        print_result("%s %s (%s); %" PRId64 " had not changed", verb, count, size, transfer->unchanged);
    else if (transfer->files > 0 || transfer->call->exit_status == EXIT_SUCCESS)
        print_result("%s %s (%s)", verb, count, size);
    if (transfer->is_given_up && transfer->moved_size > 0)
        print_note("The same command goes on from where this one stopped.");
}

bool transfer_run(Call *call, const char *activity, const char *verb, Planner plan, GError **error)
{
    guint count = call->arguments.words->len;
    if (count == 0)
        return error_set(error, ERROR_USAGE, "name a file or a folder");
    guint sources = MAX(count - 1, 1);
    const char *destination = count > 1 ? arguments_word(&call->arguments, sources) : ".";
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(Item));
    g_array_set_clear_func(items, item_clear);
    Transfer transfer = {.call = call, .activity = activity, .items = items};
    for (guint index = 0; index < sources && !transfer.is_given_up; index++) {
        g_autoptr(GError) failure = NULL;
        bool is_into = sources > 1 || path_names_container(destination);
        if (!plan(&transfer, arguments_word(&call->arguments, index), destination, is_into, &failure))
            transfer_report(&transfer, failure);
    }
    copy_items(&transfer);
    print_summary(&transfer, verb);
    return true;
}
