#include "cloud/kubernetes/place.h"

#include "base/files.h"
#include "base/home.h"
#include "cloud/kubernetes/kubeconfig.h"

Place *place_new(const Cloud *cloud)
{
    const KubernetesCluster *config = &cloud->config->cluster;
    Place *place = g_new(Place, 1);
    *place = (Place){
        .context = g_strdup(config->context),
        .namespace = g_strdup(config->namespace),
        .kubeconfig = g_strdup(config->kubeconfig),
        .note_path = g_strconcat(home_folder(), "/contexts/", cloud->config->name, ".json", NULL),
        .has_jobs = !queue_is_empty(cloud->queue),
    };
    return place;
}

void place_free(Place *place)
{
    g_free(place->context);
    g_free(place->namespace);
    g_free(place->kubeconfig);
    g_free(place->note_path);
    g_free(place);
}

static void fill_in(Place *place, const char *context, const char *namespace)
{
    if (!place->context)
        place->context = g_strdup(context);
    if (!place->namespace)
        place->namespace = g_strdup(namespace);
}

static bool write_note(const Place *place, const json_t *former, GError **error)
{
    g_autoptr(json_t) note =
        json_pack("{so ss}", "context", json_from_bytes(place->context), "namespace", place->namespace);
    if (json_equal(note, former))
        return true;
    g_autofree char *folder = g_path_get_dirname(place->note_path);
    g_autofree char *text = json_to_text(note);
    return folder_make(folder, error) && file_replace(place->note_path, text, strlen(text), error);
}

bool place_settle(Place *place, GError **error)
{
    g_autoptr(json_t) note = json_load_file(place->note_path, 0, NULL);
    g_autofree char *noted = json_get_bytes(note, "context");
    bool is_bound = place->has_jobs && noted && !place->context;
    if (place->has_jobs && (is_bound || g_strcmp0(noted, place->context) == 0))
        fill_in(place, noted, json_get_text(note, "namespace"));
    g_autoptr(Kubeconfig) config = kubeconfig_load(place->kubeconfig, place->context, error);
    if (!config && is_bound)
        g_prefix_error(
            error, "its unfinished jobs are in the context '%s', unless you give it a `context`: ", noted);
    if (!config)
        return false;
    fill_in(place, config->context, config->namespace);
    if (!object_name_is_valid(place->namespace))
        return error_set(error, ERROR_FAILED,
                         "the kubeconfig's namespace is not a valid name; set `namespace`");
    return write_note(place, note, error);
}
