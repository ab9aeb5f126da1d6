#include "server/images/naming.h"

#include "cloud/container/registry.h"

#define DOCKER_HUB_API "registry-1.docker.io"
#define USUAL_PORT ":443"

char *image_location(const char *reference)
{
    g_autofree char *whole = image_reference(reference);
    g_autofree char *registry = image_registry(whole);
    g_autofree char *host = g_ascii_strdown(registry, -1);
    if (g_str_has_suffix(host, USUAL_PORT))
        host[strlen(host) - strlen(USUAL_PORT)] = '\0';
    g_autofree char *repository = image_repository(whole);
    return g_strconcat(host, "/", repository, NULL);
}

static char *spell_out(const char *reference)
{
    g_autofree char *location = image_location(reference);
    g_autofree char *version = image_version(reference);
    return g_strconcat(location, " ", version, NULL);
}

bool image_is_same(const char *first, const char *second)
{
    g_autofree char *one = spell_out(first);
    g_autofree char *other = spell_out(second);
    return g_str_equal(one, other);
}

char *image_user_prefix(const ImageConfig *config, const User *user)
{
    if (!config->registry)
        return g_strdup(KEPT_IMAGE_PREFIX);
    const char *name = user->identity.owner == PERSONAL_OWNER ? NULL : user->identity.name;
    return g_strconcat(image_config_prefix(config), "/", name, "/", NULL);
}

char *image_user_reference(const ImageConfig *config, const User *user, const char *name)
{
    g_autofree char *prefix = image_user_prefix(config, user);
    return g_strconcat(prefix, name, strchr(name, ':') ? NULL : ":latest", NULL);
}

static bool has_no_tls(const ImageConfig *config, const char *host)
{
    g_autofree char *prefix = g_strconcat(config->registry, "/", NULL);
    g_autofree char *plain = g_strconcat(PLAIN_HTTP_SCHEME, host, "/", NULL);
    return prefix && g_str_has_prefix(prefix, plain);
}

json_t *image_place(const ImageConfig *config, const char *reference)
{
    g_autofree char *whole = image_reference(reference);
    g_autofree char *host = image_registry(whole);
    g_autofree char *repository = image_repository(whole);
    g_autofree char *version = image_version(whole);
    g_autofree char *address = g_strconcat(has_no_tls(config, host) ? PLAIN_HTTP_SCHEME : "https://",
                                           g_str_equal(host, DOCKER_HUB) ? DOCKER_HUB_API : host, NULL);
    return json_pack("{ss ss ss ss}", "host", host, "address", address, "repository", repository, "reference",
                     version);
}
