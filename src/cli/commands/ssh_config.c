/* stoker ssh-config, and stoker ssh-proxy, which its entries have as their ProxyCommand. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/text.h"
#include "cli/jobs.h"
#include "cli/relay.h"
#include "cli/ssh_files.h"
#include "wire/ssh.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"

static int send_keys(Relay *relay, void *keys)
{
    relay_send(relay, PACKET_INPUT, buffer_bytes(keys));
    return -1;
}

/* The exit status is that of the runner's verb, which says by itself why it has failed. */
static bool run_in_job(Call *call, const json_t *job, const char *verb, RelayEnds ends, GError **error)
{
    g_autofree char *task = task_filter(&call->arguments);
    g_autoptr(GString) rest = g_string_new("/terminal?own=false");
    g_string_append(rest, task);
    query_append(rest, "arg", SSH_PROGRAM);
    query_append(rest, "arg", verb);
    g_autofree char *target = job_target(job, rest->str);
    AUTO_BUFFER keys = {0};
    ends.errors = STDERR_FILENO;
    ends.on_ready = send_keys;
    ends.data = &keys;
    return ssh_keys_load(&keys, error) && relay_run(call->client, target, &ends, &call->exit_status, error);
}

static bool proxy(Call *call, GError **error)
{
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    RelayEnds ends = {.input = STDIN_FILENO, .output = STDOUT_FILENO};
    return job && run_in_job(call, job, SSH_SERVE_VERB, ends, error);
}

const Command ssh_proxy_command = {
    .name = "ssh-proxy",
    .usage = "JOB [--task TASK]",
    .summary = "Join standard input and output to sshd in a job, for `stoker ssh-config`",
    .hidden = true,
    .examples = "ssh-proxy 7",
    .options = OPTION_TABLES(task_options, common_options),
    .least_words = 1,
    .most_words = 1,
    .run = proxy,
};

/* ssh lowers a host's name before it looks for it. */
static char *name_host(const Call *call, const json_t *job)
{
    const char *reference = arguments_word(&call->arguments, 0);
    const char *task = arguments_value(&call->arguments, "--task");
    GString *host = g_string_new("stoker-");
    if (reference[strspn(reference, NAME_CHARACTERS)])
        g_string_append_printf(host, "%" PRId64, job_id(job));
    else
        g_string_append(host, reference);
    if (task)
        g_string_append_printf(host, "-%s", task);
    return g_strcanon(g_string_free(g_string_ascii_down(host), FALSE), NAME_CHARACTERS, '-');
}

/* It runs wherever ssh does, as in an editor, and so cannot count on this shell's variables. */
static char *write_proxy_command(const Call *call, const json_t *job)
{
    const char *reference = arguments_word(&call->arguments, 0);
    const char *task = arguments_value(&call->arguments, "--task");
    g_autofree char *id = g_strdup_printf("%" PRId64, job_id(job));
    g_autofree char *home = g_strconcat("STOKER_HOME=", home_folder(), NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (g_getenv("STOKER_HOME"))
        g_strv_builder_add_many(builder, "env", home, NULL);
    g_strv_builder_add_many(builder, program_path(), ssh_proxy_command.name, NULL);
    if (arguments_have(&call->arguments, LOGIN_BYPASS_FLAG))
        g_strv_builder_add(builder, LOGIN_BYPASS_FLAG);
    if (task)
        g_strv_builder_add_many(builder, "--task", task, NULL);
    g_strv_builder_add_many(builder, "--", reference[strspn(reference, NAME_CHARACTERS)] ? id : reference,
                            NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return text_join_arguments((const char *const *)words);
}

static char *write_entry(const Call *call, const json_t *job, const char *host, GError **error)
{
    g_autofree char *key_path = ssh_client_key_path();
    g_autofree char *hosts_path = ssh_known_hosts_path();
    g_autofree char *key = ssh_quote_path(key_path, error);
    g_autofree char *hosts = key ? ssh_quote_path(hosts_path, error) : NULL;
    if (!hosts)
        return NULL;
    g_autofree char *command = write_proxy_command(call, job);
    GString *entry = g_string_new(NULL);
    g_string_printf(entry,
                    "Host %s\n"
                    "    User " SSH_ACCOUNT "\n"
                    "    ProxyCommand %s\n"
                    "    IdentityFile %s\n"
                    "    IdentitiesOnly yes\n"
                    "    HostKeyAlias " JOB_HOST_KEY_ALIAS "\n"
                    "    UserKnownHostsFile %s\n"
                    "    StrictHostKeyChecking yes\n"
                    "    UpdateHostKeys no\n",
                    host, command, key, hosts);
    g_string_replace(entry, "%", "%%", 0);
    return g_string_free(entry, FALSE);
}

static bool print_entry(const Call *call, const json_t *job, GError **error)
{
    bool installs = arguments_have(&call->arguments, "--install");
    g_autofree char *host = name_host(call, job);
    g_autofree char *entry = write_entry(call, job, host, error);
    g_autofree char *file = entry && installs ? ssh_entry_install(entry, error) : NULL;
    if (!entry || (installs && !file))
        return false;
    g_autoptr(json_t) result = json_pack("{sI ss so so}", "id", (json_int_t)job_id(job), "host", host,
                                         "entry", json_from_bytes(entry), "file", json_from_bytes(file));
    if (call->json)
        print_json(result);
    else if (installs)
        print_result("`ssh %s` now leads into the job; its entry is in %s", host, file);
    else
        (void)fputs(entry, stdout);
    return true;
}

static bool ssh_config(Call *call, GError **error)
{
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    AUTO_CLOSE nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    RelayEnds ends = {.input = nothing, .output = STDERR_FILENO};
    return job && run_in_job(call, job, SSH_CHECK_VERB, ends, error) &&
           (call->exit_status != EXIT_SUCCESS || print_entry(call, job, error));
}

static const Option options[] = {
    {.names = "--install", .help = "Put it into ~/.ssh/stoker_jobs, and have ~/.ssh/config include that"},
    {0},
};

const Command ssh_config_command = {
    .name = "ssh-config",
    .usage = "JOB [--install] [--task TASK]",
    .summary = "Print an entry by which ssh, scp and VS Code get into a running job",
    .details =
        "The job needs OpenSSH's sshd installed, and nothing listens. The host is stoker-JOB; an entry\n"
        "that was made for a name leads to the newest job of that name.",
    .examples = "ssh-config notebook --install\n"
                "ssh-config 7 --task worker-1",
    .options = OPTION_TABLES(options, task_options, common_options),
    .least_words = 1,
    .most_words = 1,
    .run = ssh_config,
};
