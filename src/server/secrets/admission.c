#include "server/secrets/admission.h"

#include "server/secrets/job_secrets.h"
#include "server/secrets/storage_keys.h"

bool admit_upload(const Server *server, int64_t owner, const char *address, const json_t *storage_variables,
                  GError **error)
{
    if (storage_variables && owner != PERSONAL_OWNER)
        return error_set(
            error, ERROR_INVALID,
            "storage_variables are for the server's own user; store a key with `stoker key set`");
    if (storage_key_check(server, owner, address, error))
        return true;
    g_prefix_error(error, "outputs: ");
    return false;
}

/* The address is a secret to many services, so the message does not have it. */
bool admit_webhook(const Server *server, int64_t owner, const char *webhook, GError **error)
{
    const NotifyConfig *config = &server->config->notify;
    if (!webhook || owner == PERSONAL_OWNER || notify_config_allows(config, webhook))
        return true;
    g_autofree char *listed = config->webhooks ? g_strjoinv(", ", config->webhooks) : g_strdup("");
    return error_set(error, ERROR_FORBIDDEN,
                     "notify.webhook: this server does not call that address; %s%s%sask an administrator to "
                     "add it to notify.webhooks",
                     *listed ? "use one below " : "", listed, *listed ? ", or " : "");
}

bool admit_job(const Server *server, int64_t owner, const JobSpec *spec, const json_t *storage_variables,
               GError **error)
{
    if (!job_secrets_check(server, owner, spec, error))
        return error_blame(error, "secrets");
    if (!admit_webhook(server, owner, spec->notify.webhook, error))
        return error_blame(error, "notify.webhook");
    if (spec->outputs && !admit_upload(server, owner, spec->outputs, storage_variables, error))
        return error_blame(error, "outputs");
    g_autoptr(JobSpec) own = job_spec_own_framework(spec);
    if (!own || admit_job(server, owner, own, NULL, error))
        return true;
    g_prefix_error(error, "framework: ");
    return false;
}
