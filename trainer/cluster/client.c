/* Joining and leaving. The first shard gives out the numbers and judges the model before any other is asked,
 * so a trainer that it refuses has disturbed nobody. */
#include <inttypes.h>
#include <string.h>

#include "cluster/links.h"
#include "cluster/secret.h"

static const Address *server_of(const Client *client, int64_t shard)
{
    return &g_array_index(client->addresses, Address, shard % client->membership.servers);
}

static void send_fields(Client *client, int64_t shard, ParcelType type, json_t *fields)
{
    g_autoptr(Envelope) envelope = envelope_with_fields(type, fields);
    client_send(client, shard, envelope);
}

static void add_if_known(json_t *fields, const char *key, int64_t number)
{
    if (number >= 0)
        json_object_set_new(fields, key, json_integer(number));
}

static json_t *describe_trainer(const Membership *membership, const char *challenge)
{
    json_t *fields = json_pack("{ss}", "challenge", challenge);
    add_if_known(fields, "trainer_id", membership->trainer_id);
    add_if_known(fields, "num_gradient_servers", membership->trainers);
    add_if_known(fields, "ports_num", membership->ports.dense);
    add_if_known(fields, "ports_num_for_sparse", membership->ports.sparse);
    return fields;
}

/* A server's first answer lists its further ports. */
static int64_t port_of(const Client *client, int64_t shard)
{
    int64_t servers = client->membership.servers;
    if (shard < servers)
        return server_of(client, shard)->port;
    const json_t *ports = json_object_get(client_link(client, shard % servers)->welcome, "ports");
    return json_integer_value(json_array_get(ports, shard / servers));
}

static bool read_membership(Client *client, GError **error)
{
    const Link *link = client_link(client, 0);
    Membership *own = &client->membership;
    if (!parcel_number(link->welcome, "num_gradient_servers", 1, MOST_TRAINERS, &own->trainers, error) ||
        !parcel_number(link->welcome, "trainer_id", 0, own->trainers - 1, &own->trainer_id, error) ||
        !parcel_number(link->welcome, "ports_num", 1, MOST_PORTS, &own->ports.dense, error) ||
        !parcel_number(link->welcome, "ports_num_for_sparse", 0, MOST_PORTS, &own->ports.sparse, error)) {
        g_prefix_error(error, "%s sent a malformed message: ", link->name);
        return false;
    }
    own->shards = own->servers * (own->ports.dense + own->ports.sparse);
    return true;
}

/* Connects to the shards below `end` that it has not yet, and has each reserve its seat. */
static bool reserve_up_to(Client *client, int64_t end, GError **error)
{
    g_autofree char *challenge = secret_challenge();
    int64_t first = client->links->len;
    for (int64_t shard = first; shard < end; shard++) {
        if (!links_add(client, server_of(client, shard), port_of(client, shard), error))
            return false;
        send_fields(client, shard, PARCEL_JOIN, describe_trainer(&client->membership, challenge));
    }
    if (!client_settle(client, 0, error))
        return false;
    for (int64_t shard = first; shard < end; shard++) {
        const Link *link = client_link(client, shard);
        if (!secret_is_proven(client->options.secret, PROOF_OF_SERVER, challenge,
                              json_get_text(link->welcome, "proof")))
            return error_set(error, ERROR_UNAUTHENTICATED, "%s has not proven that it knows the secret",
                             link->name);
    }
    return true;
}

Client *client_join(const ClientOptions *options, GError **error)
{
    g_autoptr(GArray) addresses = addresses_find(options->servers, options->port, error);
    void *context = addresses ? transport_open(addresses->len * MAX(options->ports.dense, 1), error) : NULL;
    if (!context)
        return NULL;
    Client *client = g_new(Client, 1);
    *client = (Client){
        .options = *options,
        .membership = {options->trainer_id, options->trainers, options->ports, addresses->len},
        .addresses = g_array_ref(addresses),
        .context = context,
        .links = g_array_new(FALSE, TRUE, sizeof(Link)),
    };
    g_mutex_init(&client->lock);
    g_cond_init(&client->closed);
    g_autoptr(GError) problem = NULL;
    if (!reserve_up_to(client, 1, &problem) || !read_membership(client, &problem)) {
        client_close(client, problem);
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    links_watch(client);
    return client;
}

const Membership *client_membership(const Client *client)
{
    return &client->membership;
}

static bool present_to(Client *client, int64_t first, int64_t end, json_t *terms, GError **error)
{
    for (int64_t shard = first; shard < end; shard++) {
        const char *challenge = json_get_text(client_link(client, shard)->welcome, "challenge");
        g_autofree char *proof = secret_prove(client->options.secret, PROOF_OF_TRAINER, challenge);
        g_autoptr(Envelope) model = envelope_with_fields(
            PARCEL_MODEL, json_pack("{ss sI sO}", "proof", proof, "server",
                                    (json_int_t)(shard % client->membership.servers), "terms", terms));
        if (model->size > PARCEL_LIMIT)
            return error_set(error, ERROR_TOO_LARGE,
                             "the model's parameters take more than %d MiB to describe; use fewer",
                             PARCEL_LIMIT >> 20);
        client_send(client, shard, model);
    }
    return client_settle(client, 0, error);
}

bool client_present(Client *client, json_t *terms, Receiver receiver, GError **error)
{
    const Membership *membership = &client->membership;
    if (!present_to(client, 0, 1, terms, error) || !reserve_up_to(client, membership->servers, error) ||
        !reserve_up_to(client, membership->shards, error) ||
        !present_to(client, 1, membership->shards, terms, error))
        return false;
    client->receiver = receiver;
    return true;
}

json_t *describe_failure(const GError *failure)
{
    bool is_passed_on = g_str_has_prefix(failure->message, PEER_FAILURE);
    const char *reason = failure->message + (is_passed_on ? strlen(PEER_FAILURE) : 0);
    return json_pack("{so sb}", "reason", json_from_bytes(reason), "is_passed_on", is_passed_on);
}

void client_close(Client *client, const GError *failure)
{
    if (!client)
        return;
    links_stop_watching(client);
    client->receiver = (Receiver){0};
    failure = failure ? failure : client->failure;
    client_tell_all(client, failure ? PARCEL_FAILURE : PARCEL_LEAVE,
                    failure ? describe_failure(failure) : NULL);
    if (!failure)
        (void)client_settle(client, 0, NULL);
    links_free(client);
    transport_close(client->context);
    g_array_unref(client->addresses);
    g_clear_error(&client->failure);
    g_mutex_clear(&client->lock);
    g_cond_clear(&client->closed);
    g_free(client);
}
