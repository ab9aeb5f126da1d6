/* Reading a job file for a client that has only its text. It goes through the same dialects as in the CLI, on
 * a worker, and nothing that it names is looked for on this machine. */
#include "loop/workers.h"
#include "server/accounts/accounts.h"
#include "server/routes.h"
#include "spec/blame.h"
#include "spec/dialects/dialect.h"
#include "spec/dialects/finish.h"

enum {
    LINED_KEY_LIMIT = 256, /* bytes, with those of its sections */
};

typedef struct Reading {
    json_t *request;
    char *user;
    json_t *answer;
} Reading;

static json_t *view_node(const Node *node, const char *path, json_t *lines);

static void add_member(json_t *object, const Node *key, const Node *value, const char *section, json_t *lines)
{
    g_autoptr(json_t) name = json_from_bytes(key->text);
    g_autofree char *path = NULL;
    if (section && key->line && strlen(section) + json_string_length(name) < LINED_KEY_LIMIT) {
        path = g_strconcat(section, *section ? "." : "", json_string_value(name), NULL);
        json_object_set_new(lines, path, json_integer((json_int_t)key->line));
    }
    json_object_set_new(object, json_string_value(name), view_node(value, path, lines));
}

/* Also notes the line of each key by its path, unless `path` is NULL. */
static json_t *view_node(const Node *node, const char *path, json_t *lines)
{
    if (node->kind == NODE_TEXT)
        return node->is_null ? json_null() : json_from_bytes(node->text);
    json_t *view = node->kind == NODE_MAP ? json_object() : json_array();
    for (guint index = 0; index < node->values->len; index++) {
        if (node->kind == NODE_MAP)
            add_member(view, node->keys->pdata[index], node->values->pdata[index], path, lines);
        else
            json_array_append_new(view, view_node(node->values->pdata[index], NULL, lines));
    }
    return view;
}

static bool add_document(json_t *answer, const Document *document)
{
    const Node *root = document->root;
    json_t *view =
        node_is_empty(root) ? json_object() : view_node(root, "", json_object_get(answer, "lines"));
    return json_object_set_new(answer, "document", view) == 0;
}

/* Stoker's own file is given as it was typed, mistakes and all, and another tool's as the job that it makes.
 */
static bool add_outcome(json_t *answer, const Translation *translation, bool is_sound, GError **error)
{
    if (translation->dialect == &stoker_dialect)
        return add_document(answer, translation->document);
    g_autoptr(json_t) keys = is_sound ? job_spec_to_json(translation->spec) : NULL;
    g_autoptr(Document) converted = keys ? document_from_json(keys, translation->path, error) : NULL;
    return !is_sound || (converted && add_document(answer, converted));
}

static void add_mistake(json_t *answer, const GError *mistake)
{
    const ErrorPlace *place = error_place(mistake);
    g_autoptr(json_t) key =
        json_from_bytes(json_is_object(json_object_get(answer, "document")) ? place->key : NULL);
    json_int_t line = (json_int_t)place->line;
    if (line == 0 && json_is_string(key))
        line = json_get_number(json_object_get(answer, "lines"), json_string_value(key));
    json_array_append_new(json_object_get(answer, "errors"),
                          json_pack("{sO so so}", "key", key, "line", line ? json_integer(line) : json_null(),
                                    "message",
                                    json_from_bytes(place->reason ? place->reason : mistake->message)));
}

static bool read_text(void *task, GError **error)
{
    const Reading *reading = task;
    const char *name = json_get_text(reading->request, "name");
    g_autoptr(JobSpec) spec = job_spec_new();
    g_auto(Translation) translation = {
        .path = name ? name : "job",
        .text = json_get_text(reading->request, "text"),
        .user = reading->user,
        .arguments = (char *[]){NULL},
        .cloud = json_get_text(reading->request, "cloud"),
        .spec = spec,
    };
    g_autoptr(GError) mistake = NULL;
    bool is_sound = translation_run(&translation, &mistake) &&
                    (!translation.finish || job_spec_add_finish(spec, translation.finish, &mistake));
    if (!add_outcome(reading->answer, &translation, is_sound, error))
        return false;
    if (!is_sound || (!job_spec_check(spec, &mistake) && !job_spec_blame(spec, &mistake)))
        add_mistake(reading->answer, mistake);
    for (guint index = 0; index < translation.warnings->len; index++)
        json_array_append_new(json_object_get(reading->answer, "warnings"),
                              json_from_bytes(translation.warnings->pdata[index]));
    return true;
}

static void reading_free(void *data)
{
    Reading *reading = data;
    json_decref(reading->request);
    json_decref(reading->answer);
    g_free(reading->user);
    g_free(reading);
}

static void reply(void *data, const GError *error)
{
    Call *call = data;
    if (error)
        call_fail(call, error);
    else
        call_reply(call, 200, json_incref(((Reading *)call->state)->answer));
}

void route_read_spec(Call *call)
{
    if (!call_check_body(call, (const char *const[]){"Stext", "sname", "scloud", NULL}))
        return;
    if (strlen(json_get_text(call->body, "text")) > DOCUMENT_SIZE_LIMIT) {
        call_refuse(call, ERROR_TOO_LARGE, "the text is larger than the limit of %d KiB",
                    DOCUMENT_SIZE_LIMIT / 1024);
        return;
    }
    Reading *reading = call->state = g_new(Reading, 1);
    *reading = (Reading){
        .request = json_incref(call->body),
        .user = g_strdup(call->user->identity.account),
        .answer = json_pack("{sn s{} s[] s[]}", "document", "lines", "errors", "warnings"),
    };
    workers_run(call->lifetime, read_text, reading, reading_free, reply, call);
}
