/* stoker forward */

#include "cli/forwarding.h"
#include "cli/output.h"

static bool parse_ports(const char *text, Ports *ret_ports, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "", ":", 2);
    const char *remote = parts[0] && parts[1] ? parts[1] : parts[0];
    if (remote && g_ascii_string_to_unsigned(parts[0], 10, 0, G_MAXUINT16, &ret_ports->local, NULL) &&
        g_ascii_string_to_unsigned(remote, 10, 1, G_MAXUINT16, &ret_ports->remote, NULL))
        return true;
    return error_set(error, ERROR_USAGE, "give the job's port, from 1 to %d, as in 8888 or LOCAL:8888",
                     G_MAXUINT16);
}

static void announce(const Call *call, const json_t *job, Ports ports)
{
    g_autofree char *label = job_label(job);
    g_autoptr(json_t) result = json_pack("{sI si si}", "id", (json_int_t)job_id(job), "local_port",
                                         (int)ports.local, "port", (int)ports.remote);
    if (call->json)
        print_json_line(result);
    else
        print_result("127.0.0.1:%u leads to port %u of job %s; Ctrl-C ends this", (unsigned)ports.local,
                     (unsigned)ports.remote, label);
}

static bool forward(Call *call, GError **error)
{
    Ports ports = {0};
    if (!parse_ports(arguments_word(&call->arguments, 1), &ports, error))
        return false;
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    return job && forwarding_run(call, job, ports, announce, error);
}

const Command forward_command = {
    .name = "forward",
    .usage = "JOB [LOCAL:]PORT",
    .summary = "Make a port of a running job a port of this machine",
    .details = "It listens on 127.0.0.1, takes only your own connections, and ends with the job.\n"
               "A LOCAL of 0 is any free port.",
    .examples = "forward notebook 8888\n"
                "forward 7 16006:6006",
    .options = OPTION_TABLES(task_options, common_options),
    .least_words = 1,
    .most_words = 2,
    .run = forward,
};
