#include "cli/frameworks.h"

#include <inttypes.h>

#include "cli/job_pages.h"
#include "cli/output.h"

const Option framework_filter_options[] = {
    {.names = "-f, --framework-id",
     .value = "ID",
     .help = "The jobs in this framework; may repeat",
     .aliases = "--framework"},
    {0},
};

const Option status_options[] = {
    {.names = "-s, --status", .value = "STATUS", .help = "Those with this status; may repeat"},
    {0},
};

static json_t *fetch_framework(Client *client, const char *reference, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) found = job_fetch(client, reference, &failure);
    if (json_get_text(found, "type"))
        return g_steal_pointer(&found);
    if (found || error_is(failure, ERROR_NOT_FOUND))
        error_set(error, ERROR_NOT_FOUND, "there is no framework %s%s; `%s framework list` shows them",
                  reference, found ? ", which is a job" : "", g_get_prgname());
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

char *framework_filter(Call *call, GError **error)
{
    g_autoptr(GString) query = g_string_new(NULL);
    for (size_t index = 0; index < call->arguments.flags->len; index++) {
        const Flag *flag = &g_array_index(call->arguments.flags, Flag, index);
        if (flag->option != framework_filter_options)
            continue;
        g_autoptr(json_t) framework = fetch_framework(call->client, flag->value, error);
        if (!framework)
            return NULL;
        g_string_append_printf(query, "&framework=%" PRId64, job_id(framework));
    }
    return g_strdup(query->str);
}

json_t *frameworks_choose(Call *call, GError **error)
{
    if (call->arguments.words->len == 0) {
        error_set(error, ERROR_USAGE, "name a framework, by its id or its name");
        return NULL;
    }
    g_autoptr(json_t) frameworks = json_array();
    for (size_t index = 0; index < call->arguments.words->len; index++) {
        g_autoptr(GError) failure = NULL;
        json_t *framework = fetch_framework(call->client, arguments_word(&call->arguments, index), &failure);
        if (!failure) {
            json_array_append_new(frameworks, framework);
        } else if (error_is(failure, ERROR_NOT_FOUND) && call->arguments.words->len > 1) {
            print_error("%s", failure->message);
            call->exit_status = EXIT_FAILURE;
        } else {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
    return g_steal_pointer(&frameworks);
}

static bool is_among(const char *text, const char *list, const char *separator)
{
    g_auto(GStrv) items = g_strsplit(list, separator, -1);
    for (char **item = items; text && *item; item++) {
        if (g_ascii_strcasecmp(*item, text) == 0)
            return true;
    }
    return false;
}

bool flag_admits(const Arguments *arguments, const char *name, const char *text)
{
    for (size_t index = 0; index < arguments->flags->len; index++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, index);
        if (option_is(flag->option, name) && is_among(text, flag->value, ","))
            return true;
    }
    return !arguments_have(arguments, name);
}

static bool check_statuses(const Arguments *arguments, const char *statuses, GError **error)
{
    for (size_t index = 0; index < arguments->flags->len; index++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, index);
        g_auto(GStrv) names = g_strsplit(flag->option == status_options ? flag->value : "", ",", -1);
        for (char **name = names; *name; name++) {
            if (!is_among(*name, statuses, " "))
                return error_set(error, ERROR_USAGE, "unknown status '%s'; they are %s", *name, statuses);
        }
    }
    return true;
}

typedef struct Choice {
    const Arguments *arguments;
    StatusOf status_of;
    json_t *jobs;
} Choice;

static void add_page(void *data, json_t *page)
{
    const Choice *choice = data;
    size_t index;
    json_t *job;
    json_array_foreach(json_object_get(page, "jobs"), index, job) {
        const char *status = choice->status_of(job);
        if (!status || !flag_admits(choice->arguments, "--status", status))
            continue;
        json_object_set_new(job, "status", json_string(status));
        json_array_append(choice->jobs, job);
    }
}

json_t *jobs_with_status(Call *call, const char *query, StatusOf status_of, const char *statuses,
                         GError **error)
{
    g_autoptr(json_t) jobs = json_array();
    Choice choice = {&call->arguments, status_of, jobs};
    bool is_whole = check_statuses(&call->arguments, statuses, error) &&
                    job_pages_visit(call->client, query, JOB_PAGES_ALL, add_page, &choice, error);
    return is_whole ? g_steal_pointer(&jobs) : NULL;
}
