/* A handler for ZeroMQ's authentication protocol, ZAP, with the mechanism PLAIN. */
#include "cluster/gate.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cluster/secret.h"

typedef enum RequestPart {
    PART_VERSION,
    PART_ID,
    PART_DOMAIN,
    PART_ADDRESS,
    PART_ROUTE,
    PART_MECHANISM,
    PART_USER,
    PART_PASSWORD,
    PART_COUNT,
} RequestPart;

enum {
    PART_LIMIT = 255, /* bytes, as PLAIN has it */
};

typedef struct Request {
    char parts[PART_COUNT][PART_LIMIT + 1];
} Request;

typedef struct Gate {
    Server *server;
    void *socket;
} Gate;

static bool receive_request(void *socket, Request *request)
{
    int has_more = true;
    for (int index = 0; has_more; index++) {
        char *part = request->parts[MIN(index, PART_COUNT - 1)];
        if (TEMP_FAILURE_RETRY(zmq.recv(socket, part, PART_LIMIT, 0)) < 0 ||
            zmq.getsockopt(socket, ZMQ_RCVMORE, &has_more, &(size_t){sizeof has_more}) < 0)
            return false;
    }
    return true;
}

static void reply(void *socket, const Request *request, bool admits)
{
    const char *parts[] = {"1.0", request->parts[PART_ID], admits ? "200" : "400", "", "", ""};
    for (size_t index = 0; index < G_N_ELEMENTS(parts); index++) {
        int flags = index + 1 < G_N_ELEMENTS(parts) ? ZMQ_SNDMORE : 0;
        (void)TEMP_FAILURE_RETRY(zmq.send(socket, parts[index], strlen(parts[index]), flags));
    }
}

static void *keep(void *data)
{
    g_autofree Gate *gate = data;
    for (Request request = {0}; receive_request(gate->socket, &request); request = (Request){0}) {
        bool admits =
            secret_is_proven(gate->server->options.secret, PROOF_AT_GATE, NULL, request.parts[PART_PASSWORD]);
        if (!admits)
            server_log_refusal(gate->server, transport_plain_address(request.parts[PART_ADDRESS]),
                               "it has another secret");
        reply(gate->socket, &request, admits);
    }
    (void)zmq.close(gate->socket);
    return NULL;
}

GThread *gate_start(Server *server, GError **error)
{
    Gate gate = {server, transport_socket(server->context, ZMQ_REP, server->options.peer_timeout, error)};
    if (!gate.socket)
        return NULL;
    transport_set(gate.socket, ZMQ_LINGER, 0);
    (void)zmq.bind(gate.socket, "inproc://zeromq.zap.01");
    return g_thread_new("gate", keep, g_memdup2(&gate, sizeof gate));
}
