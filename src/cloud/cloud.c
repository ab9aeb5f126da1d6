#include "cloud/cloud.h"

#include <inttypes.h>

static const CloudType *const cloud_types[] = {&local_cloud};

static int open_link(void *data, GError **error)
{
    Cloud *cloud = data;
    return cloud->type->open_link(cloud, error);
}

Cloud *cloud_new(const CloudConfig *config, GError **error)
{
    for (size_t index = 0; index < G_N_ELEMENTS(cloud_types); index++) {
        if (g_strcmp0(cloud_types[index]->name, config->type) != 0)
            continue;
        Cloud *cloud = g_new(Cloud, 1);
        *cloud = (Cloud){
            .type = cloud_types[index],
            .config = config,
            .link = link_new(open_link, cloud),
            .queue = queue_new(),
        };
        return cloud;
    }
    error_set(error, ERROR_INVALID, "cloud %s has the unknown type %s", config->name, config->type);
    return NULL;
}

void cloud_free(Cloud *cloud)
{
    link_free(cloud->link);
    queue_free(cloud->queue);
    buffer_clear(&cloud->node);
    g_free(cloud->base);
    g_free(cloud);
}

const char *cloud_node_text(const Cloud *cloud, ReplyField field)
{
    return message_text(buffer_bytes(&cloud->node), field);
}

char *cloud_stored_path(const Cloud *cloud, const char *name)
{
    return g_build_filename(cloud->config->root ? cloud->config->root : "", name, NULL);
}

char *cloud_path(const Cloud *cloud, char *stored)
{
    char *path = g_canonicalize_filename(stored, cloud->base);
    g_free(stored);
    return path;
}

static char *owned_folder(const Cloud *cloud, const char *kind, int64_t owner)
{
    g_autofree char *name = g_strdup_printf("%s/%" PRId64, kind, owner);
    return cloud_path(cloud, cloud_stored_path(cloud, name));
}

char *cloud_blob_cache(const Cloud *cloud, int64_t owner)
{
    return owned_folder(cloud, "cache/blobs", owner);
}

char *cloud_python_cache(const Cloud *cloud, int64_t owner)
{
    return owned_folder(cloud, "cache/python", owner);
}
