#include "cloud/user_cloud.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/home.h"
#include "spec/cloud_config.h"
#include "spec/container_values.h"

#define HOMES_IN_CLAIM "homes"
#define GDATA_IN_CLAIM "gdata"

typedef struct UserSettings {
    CloudConfig config; /* owns only what derive_config() replaces */
    CloudType type;
} UserSettings;

char *identity_key_path(const Identity *identity)
{
    return g_strdup_printf("%s/users/%" PRId64 "/id_ed25519", home_folder(), identity->owner);
}

static bool is_shared(const char *folder)
{
    return folder && (*folder == '/' || g_str_has_prefix(folder, CLAIM_SOURCE_PREFIX));
}

/* A relative folder is in each user's home. Any other holds a folder for each. */
static char *own_folder(const char *folder, const Identity *identity)
{
    return is_shared(folder) ? g_build_filename(folder, identity->account, NULL) : g_strdup(folder);
}

/* ssh keeps the first value that it gets, so nothing in the server's configuration can lend its own login. */
static char **own_ssh_options(char **common, const Identity *identity)
{
    g_autofree char *key = identity_key_path(identity);
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    g_strv_builder_add_many(options, "-l", identity->account, "-i", key, "-oIdentitiesOnly=yes",
                            "-oIdentityAgent=none", "-oForwardAgent=no", "-oGSSAPIAuthentication=no",
                            "-oControlPath=none", NULL);
    if (common)
        g_strv_builder_addv(options, (const char **)common);
    return g_strv_builder_end(options);
}

/* A kubelet follows links to anywhere in a claim. So nothing that it mounts may lie below a folder that the
 * user can write to. */
static void place_in_claim(CloudConfig *config, const Identity *identity)
{
    if (!config->gdata)
        config->gdata = GDATA_IN_CLAIM;
    if (is_shared(config->userhome))
        return;
    g_autofree char *named = config->userhome;
    g_autofree char *homes = g_canonicalize_filename(named ? named : HOMES_IN_CLAIM, "/");
    g_autofree char *source = g_strconcat(CLAIM_SOURCE_PREFIX, config->cluster.storage, homes, NULL);
    config->userhome = own_folder(source, identity);
}

static CloudConfig derive_config(const CloudConfig *common, const Identity *identity)
{
    CloudConfig config = *common;
    bool is_in_servers_home = !common->root || path_is_within(common->root, home_folder());
    config.root = own_folder(is_in_servers_home ? DEFAULT_REMOTE_ROOT : common->root, identity);
    /* A cgroup that is named is the server's own. */
    config.cgroup = g_strcmp0(common->cgroup, "none") == 0 ? common->cgroup : NULL;
    config.userhome = own_folder(common->userhome, identity);
    config.ssh_options = own_ssh_options(common->ssh_options, identity);
    if (common->cluster.storage)
        place_in_claim(&config, identity);
    return config;
}

Cloud *user_cloud_new(Cloud *common, const Identity *identity)
{
    UserSettings *settings = g_new(UserSettings, 1);
    *settings = (UserSettings){derive_config(common->config, identity), *common->type};
    settings->type.is_submitters_machine = false;
    return cloud_new_beside(common, &settings->type, &settings->config, identity);
}

void user_cloud_free_settings(Cloud *cloud)
{
    UserSettings *settings = (UserSettings *)cloud->config;
    g_free(settings->config.root);
    g_free(settings->config.userhome);
    g_strfreev(settings->config.ssh_options);
    g_free(settings);
}
