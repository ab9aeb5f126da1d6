/* stoker files ls, mkdir, mv and rm */
#include <time.h>

#include "cli/fields.h"
#include "cli/files/remote.h"
#include "cli/table.h"

enum {
    NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000,
};

static const Option remove_options[] = {
    {.names = "-r, --recursive", .help = "Remove folders with all that is in them"},
    {0},
};

static char *describe_mode(const json_t *entry)
{
    char *text = g_strdup("?rwxrwxrwx");
    text[0] = entry_is(entry, "folder") ? 'd'
              : entry_is(entry, "link") ? 'l'
              : entry_is(entry, "file") ? '-'
                                        : '?';
    for (size_t index = 1; text[index]; index++) {
        if (!(json_get_number(entry, "mode") & (01000 >> index)))
            text[index] = '-';
    }
    return text;
}

static char *describe_time(const json_t *entry)
{
    g_autoptr(GDateTime) time =
        g_date_time_new_from_unix_local(json_get_number(entry, "modified") / NANOSECONDS_PER_SECOND);
    return time ? g_date_time_format(time, "%F %R") : NULL;
}

static void add_row(Table *table, const json_t *entry)
{
    g_autofree char *name = json_get_bytes(entry, "name");
    g_autofree char *target = json_get_bytes(entry, "target");
    table_take(table, STYLE_FAINT, describe_mode(entry));
    table_take(table, STYLE_PLAIN, entry_is(entry, "file") ? field_size(entry, "size") : NULL);
    table_take(table, STYLE_PLAIN, describe_time(entry));
    if (target)
        table_add(table, STYLE_PLAIN, "%s -> %s", name, target);
    else
        table_add(table, entry_is(entry, "folder") ? STYLE_BOLD : STYLE_PLAIN, "%s%s", name,
                  entry_is(entry, "folder") ? "/" : "");
    table_end_row(table);
}

/* A path that is no folder is listed itself. */
static void collect_page(void *entries, const json_t *page)
{
    json_t *own = json_object_get(page, "entry");
    if (entry_is(own, "folder"))
        json_array_extend(entries, json_object_get(page, "entries"));
    else
        json_array_append(entries, own);
}

static void print_page(void *data G_GNUC_UNUSED, const json_t *page)
{
    g_autoptr(json_t) entries = json_array();
    g_autoptr(Table) table = table_new();
    collect_page(entries, page);
    for (size_t index = 0; index < json_array_size(entries); index++)
        add_row(table, json_array_get(entries, index));
    table_print(table, stdout);
}

static bool list(Call *call, GError **error)
{
    const char *path = arguments_word(&call->arguments, 0);
    g_autoptr(json_t) entries = json_array();
    if (!remote_read_pages(call, path ? path : "", call->json ? collect_page : print_page, entries, error))
        return false;
    if (call->json)
        print_json(entries);
    return true;
}

typedef json_t *(*PathAction)(Call *call, const char *path, GError **error);

/* Of the first `count` words. A failure is reported, and the others still have their turn. */
static bool act_on_paths(Call *call, guint count, PathAction action, GError **error)
{
    if (count == 0)
        return error_set(error, ERROR_USAGE, "name a path in your home");
    g_autoptr(json_t) answers = json_array();
    for (guint index = 0; index < count; index++) {
        g_autoptr(GError) failure = NULL;
        json_array_append_new(answers, action(call, arguments_word(&call->arguments, index), &failure));
        if (failure) {
            print_error("%s", failure->message);
            call->exit_status = EXIT_FAILURE;
        }
    }
    if (call->json)
        print_json(answers);
    return true;
}

static json_t *make_folder(Call *call, const char *path, GError **error)
{
    return remote_call(call, "POST", "/files/folder", path, NULL, NULL, error);
}

static bool make_folders(Call *call, GError **error)
{
    return act_on_paths(call, call->arguments.words->len, make_folder, error);
}

static json_t *remove_path(Call *call, const char *path, GError **error)
{
    bool is_recursive = arguments_have(&call->arguments, "--recursive");
    return remote_call(call, "DELETE", "/files", path, is_recursive ? "recursive" : NULL, "true", error);
}

static bool remove_paths(Call *call, GError **error)
{
    return act_on_paths(call, call->arguments.words->len, remove_path, error);
}

static json_t *move_path(Call *call, const char *path, GError **error)
{
    guint count = call->arguments.words->len;
    const char *destination = arguments_word(&call->arguments, count - 1);
    bool is_into = count > 2 || path_names_container(destination) || remote_is_folder(call, destination);
    g_autofree char *name = path_last_part(path);
    g_autofree char *to = g_build_filename(destination, is_into ? name : NULL, NULL);
    return remote_call(call, "POST", "/files/move", path, "to", to, error);
}

static bool move_paths(Call *call, GError **error)
{
    if (call->arguments.words->len < 2)
        return error_set(error, ERROR_USAGE, "name what is to be moved, and where to");
    return act_on_paths(call, call->arguments.words->len - 1, move_path, error);
}

const Command files_list_command = {
    .name = "files ls",
    .usage = "[PATH] [FLAGS]",
    .summary = "List a folder of your home, or of /gdata",
    .details = "A path starts from your home, which jobs have as /userhome and $STOKER_USERHOME.",
    .examples = "files ls\n"
                "files ls /gdata --cloud t-slurm",
    .options = OPTION_TABLES(remote_options, common_options),
    .most_words = 1,
    .run = list,
};

const Command files_make_folder_command = {
    .name = "files mkdir",
    .usage = "PATH... [FLAGS]",
    .summary = "Make folders in your home, and those on their way",
    .examples = "files mkdir runs/resnet",
    .options = OPTION_TABLES(remote_options, common_options),
    .most_words = ANY_WORDS,
    .run = make_folders,
};

const Command files_move_command = {
    .name = "files mv",
    .usage = "SOURCE... DESTINATION [FLAGS]",
    .summary = "Move or rename things within your home",
    .details = "Nothing is replaced.",
    .examples = "files mv last.pt best.pt\n"
                "files mv a.log b.log old/",
    .options = OPTION_TABLES(remote_options, common_options),
    .most_words = ANY_WORDS,
    .run = move_paths,
};

const Command files_remove_command = {
    .name = "files rm",
    .usage = "PATH... [FLAGS]",
    .summary = "Remove files and folders from your home",
    .examples = "files rm data.tar\n"
                "files rm -r runs/resnet",
    .options = OPTION_TABLES(remove_options, remote_options, common_options),
    .most_words = ANY_WORDS,
    .run = remove_paths,
};
