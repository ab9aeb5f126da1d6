/* Listing and deleting images. */
#include "server/images/catalog.h"
#include "server/images/commit.h"
#include "server/images/removal.h"
#include "server/routes.h"

enum {
    NAME_SEGMENT = 3, /* api, v1, images, NAME */
};

void route_images(Call *call)
{
    call_reply(call, 200, images_view_all(call->server, call->owner));
}

static void reply_with_notes(void *data, json_t *notes, const GError *error)
{
    Call *call = data;
    if (error)
        call_fail(call, error);
    else
        call_reply(call, 200, json_pack("{ss sO}", "name", call->state, "notes", notes));
}

void route_delete_image(Call *call)
{
    Server *server = call->server;
    g_autoptr(GError) error = NULL;
    char *name = call->state = image_short_name(http_request_path(call->request)[NAME_SEGMENT], &error);
    lifetime_on_end(call->lifetime, g_free, name);
    g_autoptr(json_t) versions = name ? images_versions(server->images, call->owner, name) : NULL;
    if (!name)
        call_fail(call, error);
    else if (commit_is_running_for(server, call->owner, name))
        call_refuse(call, ERROR_CONFLICT, "the image %s is being saved; wait for that", name);
    else if (json_array_size(versions) > 0)
        image_removal_begin(server, call->owner, name, call->lifetime, reply_with_notes, call);
    else if (json_object_get(server->config->images.public_images, name))
        call_refuse(call, ERROR_FORBIDDEN,
                    "%s is a public image; it goes only with its line in `images.public`", name);
    else
        call_refuse(call, ERROR_NOT_FOUND, "you have no image %s; `stoker image list` shows yours", name);
}
