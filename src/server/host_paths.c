#include "server/host_paths.h"

#include "base/text.h"
#include "cloud/lasting_folders.h"
#include "cloud/path_probe.h"
#include "spec/container_values.h"
#include "spec/values.h"

enum {
    PATIENCE = 3000, /* milliseconds */
    HOST_LIST_LIMIT = 200,
};

typedef struct HostPath {
    const char *path; /* as it was given */
    bool is_workdir;
    bool is_dataset;
} HostPath;

typedef struct Search {
    GArray *paths; /* of HostPath */
    guint unanswered;
    char *first_lack;
    GString *other_hosts; /* those that lack something too */
    DoneCallback done;    /* NULL once called */
    void *data;
} Search;

typedef struct Question {
    Search *search;
    const Site *site;
} Question;

static bool has_image(const JobSpec *spec)
{
    g_autoptr(RoleList) roles = role_list_new(spec);
    return role_list_has_image(roles);
}

/* Braces may be a sweep's placeholder. */
static void add_path(GArray *paths, HostPath wanted)
{
    const char *path = wanted.path;
    if (path && (g_path_is_absolute(path) || path_is_from_home(path)) && !strchr(path, '{'))
        g_array_append_val(paths, wanted);
}

static void add_paths(GArray *paths, const JobSpec *spec)
{
    bool is_made_on_use = g_strcmp0(spec->workdir, CONTAINED_USER_HOME) == 0;
    if (spec->workdir && !is_made_on_use && !mounts_cover(spec->mounts, spec->workdir))
        add_path(paths, (HostPath){spec->workdir, .is_workdir = true});
    for (guint index = 0; spec->mounts && index < spec->mounts->len; index++)
        add_path(paths, (HostPath){.path = ((const Mount *)spec->mounts->pdata[index])->source});
    DATASET_FOREACH(dataset, spec->datasets)
        add_path(paths, (HostPath){dataset->source, .is_dataset = true});
}

static GArray *list_paths(const SubmitRequest *submission)
{
    GArray *paths = g_array_new(FALSE, FALSE, sizeof(HostPath));
    const JobSpec *spec = (submission->own_framework ? submission->own_framework : submission)->spec;
    /* Mounts without an image have a refusal of their own. */
    if (cloud_shows_host_files(submission->cloud) && (!spec->mounts || has_image(spec)))
        add_paths(paths, spec);
    return paths;
}

static bool could_take_a_task(const Site *site, const RoleList *roles)
{
    if (!site->cloud->type->runs_on_sites)
        return true;
    Resources capacity = site->capacity;
    ROLE_FOREACH(role, roles) {
        const JobSpec *spec = role->spec;
        if (spec->millicores <= capacity.millicores && spec->memory <= capacity.memory &&
            spec->gpu.milli <= capacity.milligpus && spec->npu.milli <= capacity.npus)
            return true;
    }
    return false;
}

/* None if one of the cloud's hosts cannot be asked. */
static GPtrArray *list_sites(const Cloud *cloud, const JobSpec *spec)
{
    g_autoptr(RoleList) roles = role_list_new(spec);
    GPtrArray *sites = g_ptr_array_new();
    for (guint index = 0; index < cloud->sites->len; index++) {
        Site *site = cloud->sites->pdata[index];
        if (!site->ready || site->silent) {
            g_ptr_array_set_size(sites, 0);
            break;
        }
        if (could_take_a_task(site, roles))
            g_ptr_array_add(sites, site);
    }
    return sites;
}

static void finish(Search *search, const GError *error)
{
    DoneCallback done = search->done;
    search->done = NULL;
    if (done)
        done(search->data, error);
}

static void let_pass(void *search)
{
    finish(search, NULL);
}

static void refuse(Search *search)
{
    g_autofree char *hosts = text_shorten(search->other_hosts->str, HOST_LIST_LIMIT);
    g_autofree char *others =
        *hosts ? g_strdup_printf(", and no other host that could run the job has all its paths (%s)", hosts)
               : g_strdup("");
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_INVALID, "%s%s; make it or correct the path, or " CHECK_OVERRIDE,
              search->first_lack, others);
    finish(search, error);
}

static char *explain_lack(const Search *search, const Site *site, const char *states)
{
    for (guint index = 0; states && index < search->paths->len; index++) {
        const HostPath *wanted = &g_array_index(search->paths, HostPath, index);
        bool is_missing = states[index] == PATH_MISSING;
        if (!is_missing && !(wanted->is_workdir && states[index] == PATH_FILE))
            continue;
        g_autofree char *shown = text_escape(wanted->path);
        const char *kind = wanted->is_dataset ? "the dataset" : "the mount source";
        return g_strdup_printf("%s %s %s on %s", wanted->is_workdir ? "workdir" : kind, shown,
                               is_missing ? "does not exist" : "is not a folder",
                               site->cloud->type->is_submitters_machine ? "this machine" : site->name);
    }
    return NULL;
}

static void take_states(void *data, const char *states)
{
    const Question *question = data;
    Search *search = question->search;
    g_autofree char *lack = search->done ? explain_lack(search, question->site, states) : NULL;
    if (!lack) {
        let_pass(search);
        return;
    }
    if (search->first_lack)
        g_string_append_printf(search->other_hosts, "%s%s", search->other_hosts->len ? ", " : "",
                               question->site->name);
    else
        search->first_lack = g_steal_pointer(&lack);
    if (--search->unanswered == 0)
        refuse(search);
}

static char *locate(const Site *site, const HostPath *wanted)
{
    if ((wanted->is_workdir || wanted->is_dataset) && lasting_covers(wanted->path))
        return site_path(site, lasting_translate(site->cloud, wanted->path));
    const char *home = site->cloud->type->is_submitters_machine ? g_get_home_dir() : site_base(site);
    return path_expand_home(wanted->path, home);
}

static void ask(Search *search, Site *site, Lifetime *lifetime)
{
    g_auto(GStrv) paths = g_new0(char *, search->paths->len + 1);
    for (guint index = 0; index < search->paths->len; index++)
        paths[index] = locate(site, &g_array_index(search->paths, HostPath, index));
    Question *question = lifetime_alloc(lifetime, sizeof(Question));
    *question = (Question){search, site};
    path_probe(site, (const char *const *)paths, lifetime, take_states, question);
}

static void clear_search(void *data)
{
    Search *search = data;
    g_array_unref(search->paths);
    g_free(search->first_lack);
    g_string_free(search->other_hosts, TRUE);
}

void host_paths_check(const SubmitRequest *submission, Lifetime *lifetime, DoneCallback done, void *data)
{
    const Cloud *cloud = cloud_of_files(submission->cloud);
    g_autoptr(GArray) paths = list_paths(submission);
    /* A pod's node is not known beforehand, and no link leads there. */
    bool can_look = paths->len > 0 && !cloud->type->is_container_service;
    g_autoptr(GPtrArray) sites = can_look ? list_sites(cloud, submission->spec) : NULL;
    if (!sites || sites->len == 0) {
        done(data, NULL);
        return;
    }
    Search *search = lifetime_alloc(lifetime, sizeof(Search));
    *search = (Search){g_steal_pointer(&paths), sites->len, NULL, g_string_new(NULL), done, data};
    lifetime_on_end(lifetime, clear_search, search);
    lifetime_after(lifetime, PATIENCE, let_pass, search);
    for (guint index = 0; index < sites->len; index++)
        ask(search, sites->pdata[index], lifetime);
}
