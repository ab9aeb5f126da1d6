#include "cloud/kubernetes/plugin.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/spawn.h"
#include "base/text.h"

enum {
    TIME_LIMIT_SECONDS = 45,
    OUTPUT_LIMIT = 1024 * 1024,
    COMPLAINT_LIMIT = 400,
};

static json_t *describe_cluster(const Kubeconfig *config)
{
    const char *authorities = config->authorities;
    g_autofree char *encoded =
        authorities ? g_base64_encode((const guchar *)authorities, strlen(authorities)) : NULL;
    return json_pack("{ss ss* ss* sb}", "server", config->server, "tls-server-name", config->server_name,
                     "certificate-authority-data", encoded, "insecure-skip-tls-verify",
                     config->trusts_anyone);
}

static char **make_environment(const Kubeconfig *config)
{
    char **environment = g_get_environ();
    for (char **variable = config->plugin_variables; *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    g_autoptr(json_t) request =
        json_pack("{so ss s{sb so*}}", "apiVersion", json_from_bytes(config->plugin_version), "kind",
                  "ExecCredential", "spec", "interactive", false, "cluster",
                  config->plugin_wants_cluster ? describe_cluster(config) : NULL);
    g_autofree char *text = json_to_text(request);
    return g_environ_setenv(environment, "KUBERNETES_EXEC_INFO", text, TRUE);
}

/* False if the output has not ended within the limits. */
static bool read_output(int socket, GString *output)
{
    int64_t deadline = g_get_monotonic_time() + (int64_t)TIME_LIMIT_SECONDS * G_USEC_PER_SEC;
    while (output->len < OUTPUT_LIMIT) {
        int64_t milliseconds = (deadline - g_get_monotonic_time()) / 1000;
        struct pollfd watched = {.fd = socket, .events = POLLIN};
        if (milliseconds <= 0 || TEMP_FAILURE_RETRY(poll(&watched, 1, (int)milliseconds)) <= 0)
            return false;
        char block[4096];
        ssize_t count = read(socket, block, sizeof block);
        if (count <= 0)
            return true;
        g_string_append_len(output, block, count);
    }
    return false;
}

static bool fail_with_complaint(const char *program, const char *what, int errors, GError **error)
{
    char end[COMPLAINT_LIMIT + 1] = "";
    (void)!pread(errors, end, COMPLAINT_LIMIT, MAX(lseek(errors, 0, SEEK_END) - COMPLAINT_LIMIT, 0));
    g_autofree char *complaint = text_escape(g_strstrip(end));
    return error_set(error, ERROR_FAILED, "the credential plug-in %s %s%s%s", program, what,
                     *complaint ? ": " : "", complaint);
}

static void replace(char **place, const char *text)
{
    g_free(*place);
    *place = g_strdup(text);
}

static bool take_credentials(Kubeconfig *config, const json_t *status, int64_t *ret_expiry)
{
    const char *token = json_get_text(status, "token");
    const char *certificate = json_get_text(status, "clientCertificateData");
    if (!token && !certificate)
        return false;
    replace(&config->token, token);
    if (certificate) {
        replace(&config->certificate, certificate);
        replace(&config->key, json_get_text(status, "clientKeyData"));
    }
    const char *expiry = json_get_text(status, "expirationTimestamp");
    g_autoptr(GDateTime) time = expiry ? g_date_time_new_from_iso8601(expiry, NULL) : NULL;
    *ret_expiry = time ? g_date_time_to_unix(time) * G_USEC_PER_SEC : INT64_MAX;
    return true;
}

bool plugin_run(Kubeconfig *config, int64_t *ret_expiry, GError **error)
{
    const char *program = config->plugin[0];
    g_auto(GStrv) environment = make_environment(config);
    AUTO_CLOSE errors = memfd_create("errors", MFD_CLOEXEC);
    pid_t child = 0;
    AUTO_CLOSE socket = errors < 0 ? -1 : spawn_on_socket(config->plugin, environment, errors, &child);
    if (socket < 0) {
        const char *reason = g_strerror(errno);
        g_autofree char *advice =
            text_shorten(config->plugin_hint ? config->plugin_hint : "install it", COMPLAINT_LIMIT);
        return error_set(error, ERROR_FAILED, "cannot run the credential plug-in %s: %s; %s", program, reason,
                         advice);
    }
    (void)shutdown(socket, SHUT_WR);
    g_autoptr(GString) output = g_string_new(NULL);
    if (!read_output(socket, output)) {
        (void)kill(-child, SIGKILL);
        return fail_with_complaint(program, "did not finish; it may want you to sign in at a terminal",
                                   errors, error);
    }
    g_autoptr(json_t) answer = json_loadb(output->str, output->len, 0, NULL);
    return take_credentials(config, json_object_get(answer, "status"), ret_expiry) ||
           fail_with_complaint(program, "gave no credentials", errors, error);
}
