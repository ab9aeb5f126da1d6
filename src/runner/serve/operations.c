/* The table of operations. */
#include "runner/serve/operations.h"

#include <errno.h>
#include <inttypes.h>

#include "runner/home/actions.h"
#include "wire/message.h"

static const Operation operations[] = {
    [LINK_INSPECT] = {.quick = inspect_node, .path_is_optional = true},
    [LINK_WRITE] = {.quick = write_requested_file},
    [LINK_LAUNCH] = {.evented = &launch_handlers},
    [LINK_RECORDS] = {.evented = &records_handlers},
    [LINK_OBSERVE] = {.evented = &observe_handlers},
    [LINK_WAKE] = {.quick = wake_runner},
    [LINK_ABANDON] = {.quick = abandon_task},
    [LINK_RELEASE] = {.helper = release_task, .is_done = task_is_released},
    [LINK_LOGS] = {.evented = &logs_handlers},
    [LINK_LOG_WINDOW] = {.helper = read_log_window},
    [LINK_LOG_SEARCH] = {.helper = search_log},
    [LINK_MISSING_BLOBS] = {.helper = find_missing_blobs},
    [LINK_STORE_BLOBS] = {.helper = store_blobs},
    [LINK_LIST] = {.helper = list_changes},
    [LINK_READ] = {.helper = send_requested_file},
    [LINK_PRUNE] = {.helper = prune_unchanged},
    [LINK_REMOVE] = {.helper = remove_paths, .path_is_optional = true},
    [LINK_COLLECT] = {.helper = collect_cache},
    [LINK_ORDER] = {.quick = give_orders},
    [LINK_COLLECT_RUNNERS] = {.helper = collect_runners},
    [LINK_RUN] = {.helper = run_requested_command, .path_is_optional = true},
    [LINK_TUNNEL] = {.evented = &tunnel_handlers},
    [LINK_CHOOSE_ENGINE] = {.helper = choose_engine},
    [LINK_RECALL_ENGINE] = {.helper = recall_engine},
    [LINK_WAKE_ENGINE] = {.helper = wake_engine},
    [LINK_REGISTRY_LOGINS] = {.quick = read_registry_logins, .path_is_optional = true},
    [LINK_SESSION] = {.helper = relay_session},
    [LINK_FOREIGN_GPUS] = {.helper = find_foreign_gpus, .path_is_optional = true},
    [LINK_PACK] = {.helper = pack_changes},
    [LINK_RECEIVE] = {.helper = receive_changes},
    [LINK_BORROW] = {.helper = borrow_changes},
    [LINK_UNPACK] = {.helper = unpack_requested_package},
    [LINK_HOME_LIST] = {.helper = list_home},
    [LINK_HOME_READ] = {.helper = read_home_file},
    [LINK_HOME_PARTIAL] = {.helper = find_partial_file},
    [LINK_HOME_WRITE] = {.helper = write_home_file},
    [LINK_HOME_MAKE] = {.helper = make_in_home},
    [LINK_HOME_MOVE] = {.helper = move_in_home},
    [LINK_HOME_REMOVE] = {.helper = remove_from_home},
    [LINK_HOME_MOUNT] = {.helper = serve_home_mount},
    [LINK_MEASURE] = {.helper = measure_paths, .path_is_optional = true},
    [LINK_LIST_DATASETS] = {.helper = list_datasets, .path_is_optional = true},
    [LINK_DROP_DATASET] = {.helper = drop_dataset, .path_is_optional = true},
    [LINK_FETCH_DATASET] = {.helper = fetch_dataset, .path_is_optional = true},
};

static bool is_known(int64_t number)
{
    if (number < 0 || (uint64_t)number >= sizeof operations / sizeof *operations)
        return false;
    return operations[number].quick || operations[number].evented || operations[number].helper;
}

const Operation *operation_find(Bytes request, Failure *failure)
{
    int64_t number = message_number(request, REQUEST_OPERATION);
    if (!is_known(number)) {
        (void)fail(failure, ENOSYS, "this runner does not know operation %" PRId64, number);
        return NULL;
    }
    /* Names are joined to the path, so an empty one would stand for the root folder. */
    if (!operations[number].path_is_optional && !*message_text(request, REQUEST_PATH)) {
        (void)fail(failure, EINVAL, "operation %" PRId64 " needs a path", number);
        return NULL;
    }
    return &operations[number];
}
