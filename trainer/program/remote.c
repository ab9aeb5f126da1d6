#include "program/remote.h"

#include <inttypes.h>
#include <unistd.h>

#include "cluster/secret.h"
#include "program/interrupt.h"
#include "program/log.h"

static void log_text(char level, const char *text)
{
    log_line(level, __FILE__, __LINE__, "%s", text);
}

static const char *find_secret(void)
{
    const char *secret = g_getenv(SECRET_VARIABLE);
    return secret && *secret ? secret : NULL;
}

static Server *start_server(const Flags *flags, GError **error)
{
    ServerOptions options = {
        .nics = flags->nics,
        .port = flags->port,
        .has_consecutive_ports = flags->consecutive_ports,
        .ports = {MAX(flags->ports_num, 1), MAX(flags->ports_num_for_sparse, 0)},
        .trainers = MAX(flags->num_gradient_servers, 1),
        .secret = find_secret(),
        .peer_timeout = flags->peer_timeout,
        .join_timeout = flags->join_timeout,
        .log_period = flags->log_period_server,
        .log = log_text,
        .is_interrupted = interrupt_has_come,
    };
    int64_t count = options.ports.dense + options.ports.sparse;
    if (options.has_consecutive_ports && options.port + count - 1 > UINT16_MAX) {
        error_set(error, ERROR_USAGE, "%" PRId64 " ports do not fit from --port=%" PRId64 " on; lower it",
                  count, options.port);
        return NULL;
    }
    return server_start(&options, error);
}

bool remote_serve(const Flags *flags, GError **error)
{
    interrupt_watch();
    g_autoptr(Server) server = start_server(flags, error);
    if (!server || !server_wait(server, error))
        return false;
    LOG_INFO("All trainers have left");
    return true;
}

/* A save that is cut short here is absent, as after any crash. */
static void give_up(const GError *error)
{
    log_finish_line();
    fprintf(stderr, "stoker: %s\n", error->message);
    _exit(EXIT_FAILURE);
}

bool remote_join(Remote *remote, Flags *flags, GError **error)
{
    if (flags->local) {
        flags->trainer_id = MAX(flags->trainer_id, 0);
        return true;
    }
    remote->server = flags->start_pserver ? start_server(flags, error) : NULL;
    if (flags->start_pserver && !remote->server)
        return false;
    ClientOptions options = {
        .servers = flags->pservers ? flags->pservers : "127.0.0.1",
        .port = flags->port,
        .trainer_id = flags->trainer_id,
        .trainers = flags->num_gradient_servers,
        .ports = {flags->ports_num, flags->ports_num_for_sparse},
        .secret = find_secret(),
        .peer_timeout = flags->peer_timeout,
        .join_timeout = flags->join_timeout,
        .log = log_text,
        .give_up = give_up,
    };
    remote->client = client_join(&options, error);
    if (!remote->client)
        return false;
    const Membership *membership = client_membership(remote->client);
    flags->trainer_id = membership->trainer_id;
    flags->num_gradient_servers = membership->trainers;
    if (flags->trainer_id > 0)
        flags->save_dir = NULL;
    LOG_INFO("Joining %" PRId64 " server%s as trainer %" PRId64 " of %" PRId64, membership->servers,
             membership->servers > 1 ? "s" : "", membership->trainer_id, membership->trainers);
    return true;
}

/* The other trainers may still need this one's server. */
bool remote_leave(Remote *remote, GError **error)
{
    client_close(g_steal_pointer(&remote->client), *error);
    g_autoptr(Server) server = g_steal_pointer(&remote->server);
    return !*error && (!server || server_wait(server, error));
}
