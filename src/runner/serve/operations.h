/* The operations of the link. wire/link.h says what each one does. */
#pragma once

#include "runner/serve/channel.h"

enum {
    PRIVATE_FILE_MODE = 0600,
    PRIVATE_FOLDER_MODE = 0700,
};

/* NULL if the request names no operation that this runner knows. */
const Operation *operation_find(Bytes request, Failure *failure);

/* node.c */
Action inspect_node;
Action find_foreign_gpus;

/* tasks.c */
extern const ChannelHandlers launch_handlers;
extern const ChannelHandlers observe_handlers;
Action give_orders;
Action wake_runner;
Action abandon_task;

/* commands.c */
Action run_requested_command;

/* engines.c */
Action choose_engine;
Action recall_engine;
Action wake_engine;
Action read_registry_logins;

/* datasets.c */
Action list_datasets;
Action drop_dataset;
Action fetch_dataset;

/* tunnel.c */
extern const ChannelHandlers tunnel_handlers;

/* records.c */
extern const ChannelHandlers records_handlers;

/* release.c */
Action release_task;
bool task_is_released(Bytes request);

/* logs.c */
extern const ChannelHandlers logs_handlers;

/* sessions.c */
Action relay_session;

/* blobs.c */
Action find_missing_blobs;
Action store_blobs;

/* log_window.c */
Action read_log_window;
Action search_log;

/* survey.c */
Action list_changes;
Action prune_unchanged;

/* transfer.c */
Action pack_changes;
Action receive_changes;
Action borrow_changes;
Action unpack_requested_package;

/* storage.c */
Action write_requested_file;
Action send_requested_file;
Action remove_paths;
Action collect_cache;

/* old_runners.c */
Action collect_runners;
