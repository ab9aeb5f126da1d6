#include "cli/cli.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/web_login.h"

const Option common_options[] = {
    {.names = "--json", .help = "Print JSON"},
    {.names = LOGIN_BYPASS_FLAG},
    {.names = "--as", .value = "NAME"},
    {.names = "-h, --help", .help = "Show this help"},
    {0},
};

static const Command *const job_commands[] = {
    &submit_command, &run_command,    &list_command,     &show_command,    &logs_command, &events_command,
    &why_command,    &stacks_command, &metrics_command,  &top_command,     &diff_command, &trials_command,
    &wait_command,   &stop_command,   &resubmit_command, &update_command,  &get_command,  &upload_command,
    &delete_command, &exec_command,   &shell_command,    &forward_command, &open_command, NULL,
};

static const Command *const notebook_commands[] = {&debug_command, &link_command, &ssh_config_command,
                                                   &ssh_proxy_command, NULL};

static const Command *const cloud_commands[] = {
    &queue_list_command,
    &node_list_command,
    &node_drain_command,
    &node_resume_command,
    &usage_command,
    &cloud_list_command,
    &cloud_connect_command,
    &cloud_disconnect_command,
    NULL,
};

static const Command *const machine_commands[] = {
    &doctor_command,        &login_command,           &logout_command,        &gc_command,
    &server_status_command, &server_start_command,    &server_stop_command,   &server_restart_command,
    &server_run_command,    &server_takeover_command, &server_backup_command, &server_restore_command,
    &server_proxy_command,  &server_upload_command,   &server_notify_command, &server_pam_command,
    &server_visit_command,  &server_cell_command,     &server_fetch_command,  NULL,
};

static const Command *const framework_commands[] = {
    &framework_launch_command, &framework_list_command,   &framework_dashboard_command,
    &framework_stop_command,   &framework_delete_command, &rayjob_submit_command,
    &rayjob_list_command,      &rayjob_delete_command,    NULL,
};

static const Command *const secret_commands[] = {
    &secret_set_command,
    &secret_list_command,
    &secret_delete_command,
    &key_set_command,
    &key_list_command,
    &key_delete_command,
    NULL,
};

static const Command *const account_commands[] = {
    &user_add_command,      &user_list_command,
    &user_disable_command,  &user_enable_command,
    &user_promote_command,  &user_demote_command,
    &user_password_command, &user_key_command,
    &token_create_command,  &token_list_command,
    &token_revoke_command,  &whoami_command,
    &audit_command,         NULL,
};

static const Command *const file_commands[] = {
    &files_list_command,
    &files_put_command,
    &files_get_command,
    &files_make_folder_command,
    &files_move_command,
    &files_remove_command,
    &files_address_command,
    &files_password_command,
    &files_usage_command,
    &files_quota_command,
    &dataset_list_command,
    &dataset_drop_command,
    NULL,
};

static const Command *const image_commands[] = {
    &commit_command, &image_list_command, &image_delete_command, &server_image_command, NULL,
};

static const Command *const training_commands[] = {&train_command, &pserver_command, &dump_config_command,
                                                   &ascend_command, NULL};

static const Command *const shell_commands[] = {&completion_command, &manual_pages_command, NULL};

static const HelpSection sections[] = {
    {"Jobs (each may also follow `job` or `jobs`)", job_commands},
    {"Notebooks and editors", notebook_commands},
    {"Frameworks", framework_commands},
    {"Queues and clouds", cloud_commands},
    {"Files and datasets", file_commands},
    {"Secrets and storage keys", secret_commands},
    {"Images", image_commands},
    {"Training", training_commands},
    {"Accounts (an administrator may add `--as NAME` to any command)", account_commands},
    {"This machine", machine_commands},
    {"Your shell", shell_commands},
    {0},
};

static const Persona *const personas[] = {&cloudml_persona, &opus_persona, &paddle_persona};

/* Otherwise a socket or a file could take the place of a closed one, and be written to in its stead. */
static void open_standard_descriptors(void)
{
    struct pollfd standard[] = {{.fd = 0}, {.fd = 1}, {.fd = 2}};
    (void)poll(standard, G_N_ELEMENTS(standard), 0);
    for (size_t index = 0; index < G_N_ELEMENTS(standard); index++) {
        if (standard[index].revents & POLLNVAL)
            (void)open("/dev/null", O_RDWR);
    }
}

static void add_commands(GPtrArray *all, const Command *const *commands)
{
    for (; *commands; commands++)
        g_ptr_array_add(all, (void *)*commands);
}

static const Persona *find_persona(const char *program)
{
    for (size_t index = 0; index < G_N_ELEMENTS(personas); index++) {
        if (strcmp(program, personas[index]->program) == 0)
            return personas[index];
    }
    return NULL;
}

const Persona *cli_persona(void)
{
    return find_persona(g_get_prgname());
}

const HelpSection *cli_sections(void)
{
    return sections;
}

GPtrArray *cli_commands(void)
{
    GPtrArray *all = g_ptr_array_new();
    if (cli_persona())
        add_commands(all, cli_persona()->commands);
    for (const HelpSection *section = sections; section->title; section++)
        add_commands(all, section->commands);
    g_ptr_array_add(all, NULL);
    return all;
}

static bool word_is(const char *word, const char *one, const char *other)
{
    return word && (g_strcmp0(word, one) == 0 || g_strcmp0(word, other) == 0);
}

static bool is_in_group(const Command *command, const char *group)
{
    return g_str_has_prefix(command->name, group) && command->name[strlen(group)] == ' ';
}

/* In every group, as among the job commands, `ls` is `list` and `rm` is `delete`. */
static bool is_same_verb(const char *typed, const char *verb)
{
    return g_strcmp0(typed, verb) == 0 || (word_is(typed, "ls", "list") && word_is(verb, "ls", "list")) ||
           (word_is(typed, "rm", "delete") && word_is(verb, "rm", "delete"));
}

const Command *cli_find_command(const Command *const *commands, char ***words)
{
    const char *first = (*words)[0];
    for (; *commands; commands++) {
        const Command *command = *commands;
        if (word_is(first, command->name, command->alias)) {
            *words += 1;
            return command;
        }
        if (is_in_group(command, first) && is_same_verb((*words)[1], command->name + strlen(first) + 1)) {
            *words += 2;
            return command;
        }
    }
    return NULL;
}

/* The commands of a group such as `server`, NULL-terminated, or NULL if there is no such group. */
static GPtrArray *find_group(const Command *const *commands, const char *group)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    for (; *commands; commands++) {
        if (is_in_group(*commands, group))
            g_ptr_array_add(members, (void *)*commands);
    }
    g_ptr_array_add(members, NULL);
    return members->len > 1 ? g_steal_pointer(&members) : NULL;
}

static const char *nearest_command(const Command *const *commands, const char *typed)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (; *commands; commands++) {
        const char *space = strchr((*commands)->name, ' ');
        if (space && strcmp(space + 1, typed) == 0)
            return (*commands)->name;
        g_ptr_array_add(names, (void *)(*commands)->name);
    }
    g_ptr_array_add(names, NULL);
    return text_nearest(typed, (const char *const *)names->pdata);
}

static void refuse_unknown_command(const Command *const *commands, const char *typed)
{
    const char *nearest = nearest_command(commands, typed);
    if (typed[0] == '-')
        print_error("a command must come before %s", typed);
    else if (nearest)
        print_error("unknown command '%s'; did you mean '%s'?", typed, nearest);
    else
        print_error("unknown command '%s'", typed);
    print_note("See `%s help` for the commands.", g_get_prgname());
}

/* For a command line that names no command: a group, nothing at all, or a mistake. */
static int show_choices(const Command *const *commands, char **words, bool wants_help)
{
    g_autoptr(GPtrArray) group = words[0] ? find_group(commands, words[0]) : NULL;
    const char *next = words[group ? 1 : 0];
    if (next && !word_is(next, "-h", "--help")) {
        g_autofree char *typed = g_strjoin(" ", words[0], group ? next : NULL, NULL);
        refuse_unknown_command(commands, typed);
        return EXIT_USAGE;
    }
    wants_help = wants_help || next;
    FILE *stream = wants_help ? stdout : stderr;
    if (group)
        help_print_section(stream, &(HelpSection){"Commands", (const Command *const *)group->pdata});
    else
        help_print_overview(stream, sections);
    return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
}

static bool check_words(const Command *command, const Arguments *arguments, GError **error)
{
    const char *extra = arguments_word(arguments, command->most_words);
    if (extra)
        return error_set(error, ERROR_USAGE, "unexpected argument '%s'", extra);
    if (arguments->words->len >= command->least_words)
        return true;
    if (g_str_has_prefix(command->usage, "JOB"))
        return error_set(error, ERROR_USAGE, "name a job, by its id or its name");
    return error_set(error, ERROR_USAGE, "write it as: %s %s", command->name, command->usage);
}

static bool run_at_venue(const Command *command, char **words, Call *call, GError **error)
{
    g_autoptr(Login) login = NULL;
    bool stays = command->venue == VENUE_HERE || arguments_have(&call->arguments, LOGIN_BYPASS_FLAG);
    if (!stays && !(login_load(&login, error) && web_login_read_environment(&login, error)))
        return false;
    bool is_teams = login && url_is_web(login->url);
    if (is_teams && command->venue != VENUE_CLIENT && !command->suits_team)
        return error_set(error, ERROR_FAILED,
                         "`%s` is for the administrator of %s, on its machine; add " LOGIN_BYPASS_FLAG
                         " for this machine's server",
                         command->name, login->url);
    if (login && !is_teams && command->venue == VENUE_SERVER_TERMINAL && isatty(STDIN_FILENO))
        return login_run_on_terminal(login, command->name, words, &call->exit_status, error);
    if (login && !is_teams && command->venue != VENUE_CLIENT)
        return login_run(login, command->name, words, &call->exit_status, error);
    g_autoptr(Client) client = client_new(login);
    call->client = client;
    return client_act_for(client, arguments_value(&call->arguments, "--as"), error) &&
           command->run(call, error);
}

static bool parse_and_run(const Command *command, char **words, Call *call, GError **error)
{
    if (command->hand_over)
        return command->hand_over(command, words, error);
    if (!arguments_parse(&call->arguments, words, command->options, command->starts_command, error))
        return false;
    if (arguments_have(&call->arguments, "--help")) {
        help_print_command(command);
        return true;
    }
    call->json = arguments_have(&call->arguments, "--json");
    return check_words(command, &call->arguments, error) && run_at_venue(command, words, call, error);
}

static int execute(const Command *command, char **words)
{
    g_autoptr(GError) error = NULL;
    Call call = {0};
    bool done = parse_and_run(command, words, &call, &error);
    arguments_clear(&call.arguments);
    if (done)
        return call.exit_status;

    print_error("%s", error->message);
    if (!error_is(error, ERROR_USAGE))
        return EXIT_FAILURE;
    print_note("See `%s %s --help`.", g_get_prgname(), command->name);
    return EXIT_USAGE;
}

static int dispatch(const Command *const *commands, char **words)
{
    if (word_is(*words, "-v", "--version") || word_is(*words, "version", NULL)) {
        printf("stoker %s\n", STOKER_VERSION);
        return EXIT_SUCCESS;
    }
    bool wants_help = word_is(*words, "help", NULL);
    words += wants_help;
    words += word_is(*words, "job", "jobs");
    const Command *command = *words ? cli_find_command(commands, &words) : NULL;
    if (!command)
        return show_choices(commands, words, wants_help);
    if (!wants_help)
        return execute(command, words);
    if (command->hand_over)
        return execute(command, (char *[]){"--help", NULL});
    help_print_command(command);
    return EXIT_SUCCESS;
}

int cli_main(char **argv)
{
    open_standard_descriptors();
    g_autofree char *program = g_path_get_basename(argv[0]);
    g_set_prgname(find_persona(program) ? program : "stoker");
    g_autoptr(GPtrArray) commands = cli_commands();
    int status = dispatch((const Command *const *)commands->pdata, argv + 1);
    g_autoptr(GError) error = NULL;
    if (output_flush(&error))
        return status;
    print_error("%s", error->message);
    return EXIT_FAILURE;
}
