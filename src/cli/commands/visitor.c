/* stoker server visit: the process in which the server fetches or receives a package, or checks a bucket, for
 * a request (server/secrets/route_storage.c). Its input begins with the job's command and a zero byte; an
 * archive, or a folder as one, follows that. */
#include "base/files.h"
#include "cli/chore.h"
#include "cli/output.h"
#include "cli/upload.h"
#include "storage/probe.h"

static bool scan(Client *client, const char *purpose, const JobSpec *spec, Parcel *parcel, GError **error)
{
    if (!g_str_equal(purpose, "fetch"))
        return upload_scan_input(client, spec, g_str_equal(purpose, "folder"), chore_end_with_input, parcel,
                                 error);
    chore_end_with_input();
    return upload_scan(client, spec, parcel, error);
}

static json_t *store_package(Client *client, const char *purpose, const JobSpec *spec, GError **error)
{
    g_auto(Parcel) parcel = {.is_silent = true};
    if (!folder_make(g_get_tmp_dir(), error) || !scan(client, purpose, spec, &parcel, error) ||
        !upload_send(client, &parcel, error))
        return NULL;
    const Package *package = parcel.package;
    json_t *warnings = json_array();
    for (guint index = 0; index < package->warnings->len; index++)
        json_array_append_new(warnings, json_from_bytes(package->warnings->pdata[index]));
    return json_pack("{ss so sI sI sb so}", "id", package->id, "source", json_from_bytes(spec->package),
                     "files", (json_int_t)package->files, "size", (json_int_t)package->size,
                     "has_python_files", package->has_python_files, "warnings", warnings);
}

static json_t *check_bucket(Client *client, const char *address, GError **error)
{
    chore_end_with_input();
    g_autoptr(json_t) server = client_call(client, "GET", "/server", NULL, error);
    g_autofree char *trouble = NULL;
    if (!server || !storage_probe(address, json_object_get(server, "storage"), &trouble, error))
        return NULL;
    return json_pack("{so}", "trouble", json_from_bytes(trouble));
}

static char *read_command(void)
{
    GString *text = g_string_new(NULL);
    for (int byte = getchar(); byte > 0; byte = getchar())
        g_string_append_c(text, (char)byte);
    return g_string_free(text, text->len == 0);
}

static bool run_visitor(Call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(JobSpec) spec = job_spec_new();
    spec->package = g_strdup(arguments_word(&call->arguments, 1));
    spec->run = read_command();
    client_never_start_server(call->client);
    const char *purpose = arguments_word(&call->arguments, 0);
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) answer = g_str_equal(purpose, "check")
                                   ? check_bucket(call->client, spec->package, &failure)
                                   : store_package(call->client, purpose, spec, &failure);
    /* Some codes would have the caller repeat what was repeated here already. */
    ErrorCode code = error_is(failure, ERROR_INVALID) ? ERROR_INVALID : ERROR_FAILED;
    if (!answer)
        answer = json_pack("{ss so}", "error", error_code_name(code), "message",
                           json_from_bytes(failure->message));
    print_json_line(answer);
    return true;
}

const Command server_visit_command = {
    .name = "server visit",
    .usage = "fetch|check|archive|folder ADDRESS [FLAGS]",
    .summary = "Store a package or check a bucket, for the server",
    .hidden = true,
    .examples = "server visit fetch s3://code/trainer.tar.gz",
    .options = OPTION_TABLES(common_options),
    .least_words = 2,
    .most_words = 2,
    .venue = VENUE_HERE,
    .run = run_visitor,
};
