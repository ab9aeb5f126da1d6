#include "cloud/kubernetes/kubeconfig.h"

#include "base/files.h"
#include "base/text.h"
#include "spec/document.h"

#define ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"

enum {
    SECRET_SIZE_LIMIT = 1024 * 1024,
};

/* A cluster, user or context, and the file that has it. */
typedef struct Entry {
    const Document *file;
    const Node *body;
} Entry;

void kubeconfig_free(Kubeconfig *config)
{
    if (!config)
        return;
    char *texts[] = {config->source,      config->context,        config->namespace,  config->server,
                     config->server_name, config->authorities,    config->token,      config->certificate,
                     config->key,         config->plugin_version, config->plugin_hint};
    for (size_t index = 0; index < G_N_ELEMENTS(texts); index++)
        g_free(texts[index]);
    g_strfreev(config->plugin);
    g_strfreev(config->plugin_variables);
    g_free(config);
}

static const char *text_of(const Node *map, const char *key)
{
    const Node *node = node_member(map, key);
    return node_is_empty(node) ? NULL : node->text;
}

static bool flag_of(const Node *map, const char *key)
{
    return text_of(map, key) && g_ascii_strcasecmp(text_of(map, key), "true") == 0;
}

static const Node *item_of(const Node *map, const char *key, guint index)
{
    const Node *list = node_member(map, key);
    return list && list->kind == NODE_LIST && index < list->values->len ? list->values->pdata[index] : NULL;
}

static bool read_text_file(const char *path, char **ret_text, GError **error)
{
    GString *text = file_read(path, SECRET_SIZE_LIMIT, error);
    if (text)
        *ret_text = g_strstrip(g_string_free(text, FALSE));
    return text != NULL;
}

/* Leaves the text NULL if the key is absent. */
static bool read_named_file(Entry entry, const char *key, char **ret_text, GError **error)
{
    if (!text_of(entry.body, key))
        return true;
    g_autofree char *path = g_canonicalize_filename(text_of(entry.body, key), entry.file->folder);
    g_autoptr(GError) failure = NULL;
    return read_text_file(path, ret_text, &failure) ||
           document_fail(entry.file, node_member(entry.body, key)->line, error, "%s: %s", key,
                         failure->message);
}

/* From KEY-data, in Base64, or else from the file that KEY names. */
static bool read_pem(Entry entry, const char *key, char **ret_text, GError **error)
{
    g_autofree char *data_key = g_strconcat(key, "-data", NULL);
    if (!text_of(entry.body, data_key))
        return read_named_file(entry, key, ret_text, error);
    gsize size = 0;
    g_autofree guchar *decoded = g_base64_decode(text_of(entry.body, data_key), &size);
    *ret_text = g_strndup((const char *)decoded, size);
    return true;
}

static bool refuse_key(Entry entry, const char *key, const char *advice, GError **error)
{
    const Node *node = node_member(entry.body, key);
    return node_is_empty(node) ||
           document_fail(entry.file, node->line, error, "Stoker does not support `%s`; %s", key, advice);
}

/* As for kubectl, the first file that has the name decides. */
static bool find_entry(const GPtrArray *files, const char *kind, const char *name, Entry *ret_entry,
                       GError **error)
{
    g_autofree char *list = g_strconcat(kind, "s", NULL);
    g_autoptr(GString) others = g_string_new(NULL);
    for (guint place = 0; place < files->len; place++) {
        const Document *file = files->pdata[place];
        const Node *item = NULL;
        for (guint index = 0; (item = item_of(file->root, list, index)); index++) {
            const char *found = text_of(item, "name");
            if (found && g_str_equal(found, name)) {
                *ret_entry = (Entry){file, node_member(item, kind)};
                return true;
            }
            if (found)
                g_string_append_printf(others, "%s%s", others->len ? ", " : "", found);
        }
    }
    g_autofree char *shown = text_shorten(others->len ? others->str : "none", 200);
    document_fail(files->pdata[0], 0, error, "there is no %s named '%s'; it has %s", kind, name, shown);
    return false;
}

static bool read_cluster(Kubeconfig *config, Entry cluster, GError **error)
{
    config->server = g_strdup(text_of(cluster.body, "server"));
    config->server_name = g_strdup(text_of(cluster.body, "tls-server-name"));
    config->trusts_anyone = flag_of(cluster.body, "insecure-skip-tls-verify");
    if (!config->server)
        return document_fail(cluster.file, 0, error, "the cluster has no `server`");
    return refuse_key(cluster, "proxy-url", "reach the API server directly, or through `ssh -L`", error) &&
           read_pem(cluster, "certificate-authority", &config->authorities, error);
}

static bool read_plugin(Kubeconfig *config, const Document *file, const Node *plugin, GError **error)
{
    const char *command = text_of(plugin, "command");
    if (!command || !text_of(plugin, "apiVersion"))
        return document_fail(file, plugin->line, error, "`exec` needs a `command` and an `apiVersion`");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *program =
        strchr(command, '/') ? g_canonicalize_filename(command, file->folder) : g_strdup(command);
    g_strv_builder_add(words, program);
    const Node *item = NULL;
    for (guint index = 0; (item = item_of(plugin, "args", index)); index++)
        g_strv_builder_add(words, item->text ? item->text : "");
    config->plugin = g_strv_builder_end(words);
    for (guint index = 0; (item = item_of(plugin, "env", index)); index++) {
        g_autofree char *variable = g_strconcat(text_of(item, "name"), "=", text_of(item, "value"), NULL);
        if (variable)
            g_strv_builder_add(words, variable);
    }
    config->plugin_variables = g_strv_builder_end(words);
    config->plugin_version = g_strdup(text_of(plugin, "apiVersion"));
    config->plugin_hint = g_strdup(text_of(plugin, "installHint"));
    config->plugin_wants_cluster = flag_of(plugin, "provideClusterInfo");
    return true;
}

static bool read_user(Kubeconfig *config, Entry user, GError **error)
{
    static const char *const unsupported[] = {"auth-provider", "username", "as"};
    for (size_t index = 0; index < G_N_ELEMENTS(unsupported); index++) {
        if (!refuse_key(user, unsupported[index], "use a token, a certificate or an `exec` plug-in", error))
            return false;
    }
    if (!read_named_file(user, "tokenFile", &config->token, error) ||
        !read_pem(user, "client-certificate", &config->certificate, error) ||
        !read_pem(user, "client-key", &config->key, error))
        return false;
    if (!config->token)
        config->token = g_strdup(text_of(user.body, "token"));
    const Node *plugin = node_member(user.body, "exec");
    return node_is_empty(plugin) || read_plugin(config, user.file, plugin, error);
}

static bool read_context(Kubeconfig *config, const GPtrArray *files, const char *name, GError **error)
{
    for (guint place = 0; !name && place < files->len; place++)
        name = text_of(((const Document *)files->pdata[place])->root, "current-context");
    if (!name)
        return document_fail(files->pdata[0], 0, error,
                             "it has no `current-context`; give the cloud a `context`");
    Entry context = {0};
    if (!find_entry(files, "context", name, &context, error))
        return false;
    config->source = g_strdup(context.file->source);
    config->context = g_strdup(name);
    config->namespace = g_strdup(text_of(context.body, "namespace"));
    const char *cluster = text_of(context.body, "cluster");
    const char *user = text_of(context.body, "user");
    Entry entry = {0};
    if (!find_entry(files, "cluster", cluster ? cluster : "", &entry, error) ||
        !read_cluster(config, entry, error))
        return false;
    return !user || (find_entry(files, "user", user, &entry, error) && read_user(config, entry, error));
}

static bool read_service_account(Kubeconfig *config, GError **error)
{
    const char *host = g_getenv("KUBERNETES_SERVICE_HOST");
    const char *port = g_getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !port)
        return error_set(
            error, ERROR_FAILED,
            "there is no kubeconfig in $KUBECONFIG or ~/.kube/config; give the cloud a `kubeconfig`");
    config->source = g_strdup(ACCOUNT_FOLDER);
    config->server = g_strdup_printf(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
    return read_text_file(ACCOUNT_FOLDER "/token", &config->token, error) &&
           read_text_file(ACCOUNT_FOLDER "/ca.crt", &config->authorities, error) &&
           read_text_file(ACCOUNT_FOLDER "/namespace", &config->namespace, error);
}

static bool add_file(GPtrArray *files, const char *path, GError **error)
{
    Document *file = document_read_file(path, error);
    if (file)
        g_ptr_array_add(files, file);
    return file != NULL;
}

static bool add_usual_files(GPtrArray *files, GError **error)
{
    const char *listed = g_getenv("KUBECONFIG");
    g_autofree char *own = g_build_filename(g_get_home_dir(), ".kube/config", NULL);
    g_auto(GStrv) paths = listed && *listed ? g_strsplit(listed, ":", -1) : g_strdupv((char *[]){own, NULL});
    for (char **path = paths; *path; path++) {
        if (g_file_test(*path, G_FILE_TEST_EXISTS) && !add_file(files, *path, error))
            return false;
    }
    return true;
}

static void free_file(void *file)
{
    document_free(file);
}

Kubeconfig *kubeconfig_load(const char *path, const char *context, GError **error)
{
    g_autoptr(Kubeconfig) config = g_new0(Kubeconfig, 1);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(free_file);
    g_autoptr(GError) failure = NULL;
    bool sound = path ? add_file(files, path, &failure) : add_usual_files(files, &failure);
    if (sound)
        sound = files->len > 0 ? read_context(config, files, context, &failure)
                               : read_service_account(config, &failure);
    if (!sound) {
        error_set(error, ERROR_FAILED, "kubeconfig: %s", failure->message);
        return NULL;
    }
    if (!config->namespace)
        config->namespace = g_strdup("default");
    return g_steal_pointer(&config);
}
