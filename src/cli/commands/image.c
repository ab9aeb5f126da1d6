/* stoker image list and delete */
#include <inttypes.h>

#include "cli/command.h"
#include "cli/fields.h"
#include "cli/table.h"
#include "spec/image_config.h"

static char *describe(const json_t *image)
{
    if (g_strcmp0(json_get_text(image, "kind"), "public") == 0)
        return json_get_bytes(image, "description");
    g_autofree char *size = field_size(image, "size");
    g_autofree char *time = field_time(image, "created_at");
    const char *site = json_get_text(image, "site");
    return g_strdup_printf("%s from job %" PRId64 ", %s%s%s", size, json_get_number(image, "job"), time,
                           site ? ", only on " : "", site ? site : "");
}

static void print_images(const json_t *images)
{
    g_autoptr(Table) table = table_new();
    table_add_header(table, "NAME KIND REFERENCE DESCRIPTION");
    size_t index = 0;
    const json_t *image = NULL;
    json_array_foreach(images, index, image) {
        table_take(table, STYLE_PLAIN, json_get_bytes(image, "name"));
        table_take(table, STYLE_PLAIN, json_get_bytes(image, "kind"));
        table_take(table, STYLE_FAINT, json_get_bytes(image, "reference"));
        table_take(table, STYLE_PLAIN, describe(image));
        table_end_row(table);
    }
    table_fit_terminal(table);
    table_print(table, stdout);
}

static bool list(Call *call, GError **error)
{
    g_autoptr(json_t) images = client_call(call->client, "GET", "/images", NULL, error);
    if (!images)
        return false;
    if (call->json)
        print_json(images);
    else if (json_array_size(images) > 0)
        print_images(images);
    else
        print_note("No images. `%s commit JOB NAME` saves one, and -d takes any registry's.",
                   g_get_prgname());
    return true;
}

const Command image_list_command = {
    .name = "image list",
    .usage = "[FLAGS]",
    .summary = "List the site's public images and your own",
    .details = "`-d` takes each by its name, and any other image by its reference.",
    .examples = "image list",
    .options = OPTION_TABLES(common_options),
    .run = list,
};

static bool delete_image(Call *call, GError **error)
{
    const char *given = arguments_word(&call->arguments, 0);
    g_autofree char *name = image_short_name(given, error);
    g_autofree char *target = name ? g_strconcat("/images/", name, NULL) : NULL;
    g_autoptr(json_t) answer = target ? client_call(call->client, "DELETE", target, NULL, error) : NULL;
    if (!answer)
        return false;
    if (call->json) {
        print_json(answer);
        return true;
    }
    print_result("deleted the image %s", name);
    const json_t *notes = json_object_get(answer, "notes");
    for (size_t index = 0; index < json_array_size(notes); index++)
        print_note("But %s", json_string_value(json_array_get(notes, index)));
    return true;
}

const Command image_delete_command = {
    .name = "image delete",
    .usage = "NAME [FLAGS]",
    .summary = "Delete one of your images, with all its versions",
    .details = "Jobs that are running in it go on; those that have yet to start may fail.",
    .examples = "image delete my-env",
    .options = OPTION_TABLES(common_options),
    .least_words = 1,
    .most_words = 1,
    .run = delete_image,
};
