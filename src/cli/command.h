/* What a command is, and all of them. Each has a file in cli/commands. */
#pragma once

#include "cli/client.h"
#include "cli/options.h"

enum {
    EXIT_USAGE = 2,
    EXIT_SIGNAL_BASE = 128,
    ANY_WORDS = G_MAXINT,
};

/* One run of a command. */
typedef struct Call {
    Arguments arguments;
    Client *client;
    bool json;       /* --json was given */
    int exit_status; /* for a command that returns true: 0 unless it sets another */
} Call;

/* Where a command runs after `stoker login`. */
typedef enum Venue {
    VENUE_CLIENT,          /* here, with the other machine's server */
    VENUE_SERVER,          /* on the other machine, since it is about that */
    VENUE_SERVER_TERMINAL, /* the same, and it may ask questions */
    VENUE_HERE,            /* here, as if there were no login */
} Venue;

typedef struct Command {
    const char *name; /* one word, or a group's and its own: "server start" */
    const char *alias;
    const char *usage; /* what follows the name */
    const char *summary;
    const char *details; /* may be NULL */
    const char *examples;
    const Option *const *options;
    unsigned least_words;
    unsigned most_words;
    StartsCommand starts_command; /* only for one that takes a job's command */
    Venue venue;
    bool suits_team; /* one for the other machine: with a team's server it runs here, and is not refused */
    bool hidden;     /* from the lists of commands */
    bool (*run)(Call *call, GError **error);
    /* Instead of `run`, for one whose words and help are another program's. Returns only on failure. */
    bool (*hand_over)(const struct Command *command, char **words, GError **error);
} Command;

/* --json and --help, the last table of every command. */
extern const Option common_options[];

extern const Command submit_command;
extern const Command run_command;
extern const Command resubmit_command;
extern const Command list_command;
extern const Command show_command;
extern const Command logs_command;
extern const Command following_logs_command;
extern const Command events_command;
extern const Command why_command;
extern const Command stacks_command;
extern const Command metrics_command;
extern const Command top_command;
extern const Command diff_command;
extern const Command trials_command;
extern const Command wait_command;
extern const Command stop_command;
extern const Command update_command;
extern const Command delete_command;
extern const Command get_command;
extern const Command upload_command;
extern const Command exec_command;
extern const Command shell_command;
extern const Command forward_command;
extern const Command debug_command;
extern const Command link_command;
extern const Command ssh_config_command;
extern const Command ssh_proxy_command;
extern const Command open_command;
extern const Command framework_launch_command;
extern const Command framework_list_command;
extern const Command framework_dashboard_command;
extern const Command framework_stop_command;
extern const Command framework_delete_command;
extern const Command rayjob_submit_command;
extern const Command rayjob_list_command;
extern const Command rayjob_delete_command;
extern const Command ascend_command;
extern const Command commit_command;
extern const Command image_list_command;
extern const Command image_delete_command;
extern const Command server_image_command;

extern const Command files_list_command;
extern const Command files_put_command;
extern const Command files_get_command;
extern const Command files_make_folder_command;
extern const Command files_move_command;
extern const Command files_remove_command;
extern const Command files_address_command;
extern const Command files_password_command;
extern const Command files_usage_command;
extern const Command files_quota_command;
extern const Command server_cell_command;

extern const Command secret_set_command;
extern const Command secret_list_command;
extern const Command secret_delete_command;
extern const Command key_set_command;
extern const Command key_list_command;
extern const Command key_delete_command;
extern const Command train_command;
extern const Command pserver_command;
extern const Command dump_config_command;

extern const Command completion_command;
extern const Command manual_pages_command;

extern const Command cloud_list_command;
extern const Command queue_list_command;
extern const Command node_list_command;
extern const Command node_drain_command;
extern const Command node_resume_command;
extern const Command usage_command;
extern const Command cloud_connect_command;
extern const Command cloud_disconnect_command;
extern const Command login_command;
extern const Command logout_command;
extern const Command dataset_list_command;
extern const Command dataset_drop_command;
extern const Command server_fetch_command;
extern const Command gc_command;
extern const Command doctor_command;
extern const Command server_status_command;
extern const Command server_start_command;
extern const Command server_stop_command;
extern const Command server_restart_command;
extern const Command server_run_command;
extern const Command server_takeover_command;
extern const Command server_backup_command;
extern const Command server_restore_command;
extern const Command server_proxy_command;
extern const Command server_upload_command;
extern const Command server_notify_command;
extern const Command server_pam_command;

extern const Command user_add_command;
extern const Command user_list_command;
extern const Command user_disable_command;
extern const Command user_enable_command;
extern const Command user_promote_command;
extern const Command user_demote_command;
extern const Command user_password_command;
extern const Command user_key_command;
extern const Command token_create_command;
extern const Command token_list_command;
extern const Command token_revoke_command;
extern const Command whoami_command;
extern const Command audit_command;
extern const Command server_visit_command;

/* Another tool's habits, kept when the program is called by that tool's name. */
typedef struct Persona {
    const char *program;
    const Command *const *commands; /* NULL-terminated; they replace ours of the same name */
} Persona;

extern const Persona cloudml_persona;
extern const Persona opus_persona;
extern const Persona paddle_persona;
