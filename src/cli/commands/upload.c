/* stoker upload */
#include <inttypes.h>

#include "cli/jobs.h"
#include "cli/outputs.h"
#include "storage/address.h"

static const Option options[] = {
    {.names = "--no-wait", .help = "Return without waiting for the upload"},
    {0},
};

static char *choose_address(const Call *call, const json_t *job, GError **error)
{
    const char *given = arguments_word(&call->arguments, 1);
    g_autofree char *address =
        given ? g_strdup(given) : json_get_bytes(json_object_get(job, "upload"), "address");
    g_auto(Address) parsed = {0};
    if (!address)
        error_set(error, ERROR_USAGE,
                  "job %" PRId64 " has no `outputs`; add an address, as in s3://BUCKET/PATH", job_id(job));
    else if (!address_parse(address, &parsed, error))
        error_as_usage(error);
    return parsed.bucket ? g_steal_pointer(&address) : NULL;
}

static json_t *ask_for_upload(Call *call, const json_t *job, GError **error)
{
    g_autofree char *address = choose_address(call, job, error);
    if (!address)
        return NULL;
    g_autoptr(json_t) request = json_pack("{so}", "address", json_from_bytes(address));
    g_autofree char *target = job_target(job, "/upload");
    return outputs_prepare(call->client, address, request, error)
               ? client_call(call->client, "POST", target, request, error)
               : NULL;
}

static bool upload(Call *call, GError **error)
{
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    g_autoptr(json_t) asked = job ? ask_for_upload(call, job, error) : NULL;
    if (!asked)
        return false;
    bool waits = job_has_ended(asked) && !arguments_have(&call->arguments, "--no-wait");
    g_autoptr(json_t) latest = waits ? outputs_await(call->client, asked, error) : json_incref(asked);
    if (!latest)
        return false;
    g_autofree char *description = outputs_describe(latest);
    if (!outputs_report(latest))
        call->exit_status = EXIT_FAILURE;
    else if (!call->json)
        print_result("upload: %s", description);
    if (call->json)
        print_json(latest);
    return true;
}

const Command upload_command = {
    .name = "upload",
    .usage = "JOB [ADDRESS] [FLAGS]",
    .summary = "Upload the files that a job made to an object store",
    .details =
        "The address is the job's `outputs`, unless another is given. The server does the work, with the\n"
        "key of this shell, and goes on after Ctrl-C. A job that has not ended is uploaded once it has.",
    .examples = "upload linear\n"
                "upload 7 s3://results/linear",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 1,
    .most_words = 2,
    .run = upload,
};
