/* Making folders and links in the home, and moving and removing what is there. */
#include "server/files/quota.h"
#include "server/files/visit.h"
#include "server/routes.h"

static void finish(void *data, Bytes reply, const GError *error)
{
    Call *call = data;
    if (error)
        visit_fail(call, reply, error);
    else
        call_reply(call, 200, json_pack("{so}", "path", visit_show_path(call)));
}

static void ask(Call *call, Buffer *request)
{
    link_ask(((Visit *)call->state)->site->link, call->lifetime, request, finish, call);
}

static void make_folder(Call *call)
{
    Buffer request = visit_request(call, LINK_HOME_MAKE);
    ask(call, &request);
}

static void admit_folder(Call *call)
{
    quota_guard(call, make_folder);
}

void route_home_make_folder(Call *call)
{
    visit_begin(call, TO_CHANGE, sizeof(Visit), admit_folder);
}

static void make_link(Call *call)
{
    Buffer request = visit_request(call, LINK_HOME_MAKE);
    message_add_text(&request, REQUEST_TARGET, http_request_query(call->request, "target", 0));
    ask(call, &request);
}

static void admit_link(Call *call)
{
    quota_guard(call, make_link);
}

void route_home_make_link(Call *call)
{
    const char *target = http_request_query(call->request, "target", 0);
    if (target && *target)
        visit_begin(call, TO_CHANGE, sizeof(Visit), admit_link);
    else
        call_refuse(call, ERROR_INVALID, "give `target`, the path that the link holds");
}

static void move(Call *call)
{
    const char *to = http_request_query(call->request, "to", 0);
    g_autoptr(GError) error = NULL;
    g_autofree char *name = visit_parse_changed(to ? to : "", &error);
    if (!name) {
        call_fail(call, error);
        return;
    }
    Buffer request = visit_request(call, LINK_HOME_MOVE);
    message_add_text(&request, REQUEST_TARGET, name);
    ask(call, &request);
}

void route_home_move(Call *call)
{
    visit_begin(call, TO_CHANGE, sizeof(Visit), move);
}

static void remove_path(Call *call)
{
    Buffer request = visit_request(call, LINK_HOME_REMOVE);
    message_add_number(&request, HOME_RECURSIVE, call_flag(call, "recursive"));
    ask(call, &request);
}

void route_home_remove(Call *call)
{
    visit_begin(call, TO_CHANGE, sizeof(Visit), remove_path);
}
