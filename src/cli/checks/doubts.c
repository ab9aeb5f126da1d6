#include "cli/checks/doubts.h"

#include "base/files.h"
#include "base/text.h"
#include "package/omission.h"
#include "spec/container_values.h"

/* Every machine and image has its own. */
static const char *const system_folders[] = {"/bin", "/dev",  "/etc", "/lib", "/lib64", "/opt", "/proc",
                                             "/run", "/sbin", "/sys", "/usr", "/var",   NULL};

static const char *const nouns[] = {
    [MENTION_SCRIPT] = "the script ",   [MENTION_SHELL_SCRIPT] = "the script ",
    [MENTION_PROGRAM] = "the program ", [MENTION_MODULE] = "the module ",
    [MENTION_FOLDER] = "the folder ",   [MENTION_ARGUMENT] = "",
};

static G_GNUC_PRINTF(3, 4) Doubt doubt(const Mention *mention, bool is_certain, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *rest = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = g_strconcat(nouns[mention->kind], mention->text, " ", rest, NULL);
    return (Doubt){text_escape(text), is_certain && mention->is_needed};
}

static char *join(const char *folder, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

static bool is_worth_shipping(const char *path)
{
    Presence presence = disk_look(path);
    g_autoptr(GDir) folder = presence == PRESENCE_FOLDER ? g_dir_open(path, 0, NULL) : NULL;
    return presence == PRESENCE_FOLDER ? folder && g_dir_read_name(folder) : presence_is_there(presence);
}

static char *explain_ignored(const char *origin, const char *whole)
{
    const char *path = whole + strlen(origin) + 1;
    g_autofree char *ignored = omission_find_stokerignored(origin, path);
    if (ignored)
        return g_strdup_printf("exists here, but .stokerignore keeps %s out of the package; change that line",
                               ignored);
    return g_strdup_printf(
        "exists here, but git ignores it, so it is not in the package; add the line !/%s to "
        "%s/.stokerignore",
        path, origin);
}

/* For a relative path that the package lacks: why, if this machine has it; else NULL. */
static char *explain_unshipped(const JobFiles *files, const char *path)
{
    const char *origin = package_folder(files->package);
    const char *places[] = {origin, files->folder};
    for (size_t index = 0; index < G_N_ELEMENTS(places); index++) {
        g_autofree char *whole = places[index] ? g_canonicalize_filename(path, places[index]) : NULL;
        if (!whole || !is_worth_shipping(whole) || (origin && path_is_within(origin, whole)))
            continue;
        if (!origin || !path_is_within(whole, origin))
            return g_strdup(
                "exists here, but outside the package; move it in, or give a package that holds it");
        const char *inner = whole + strlen(origin) + 1;
        Presence shipped = job_files_look(files, inner);
        if (shipped == PRESENCE_MISSING)
            return explain_ignored(origin, whole);
        return g_strdup_printf("is not in the package by that path; the job starts at its top, so write %s",
                               inner);
    }
    return NULL;
}

static char *suggest(const JobFiles *files, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_auto(GStrv) names = job_files_list(files, folder);
    const char *namesake = job_files_find_namesake(files, path);
    const char *nearest = text_nearest(name, (const char *const *)names);
    if (namesake)
        return g_strdup_printf("it has %s", namesake);
    if (nearest && !g_str_equal(nearest, name))
        return g_strdup_printf("did you mean %s?", nearest);
    return g_strdup("correct the path");
}

static char *describe_absence(const JobFiles *files, const char *path)
{
    if (g_path_is_absolute(path))
        return g_strdup("does not exist");
    if (!files->package)
        return g_strconcat("is not in ", files->folder, NULL);
    const char *origin = package_folder(files->package);
    return g_strconcat("is not in the package", origin ? " " : NULL, origin, NULL);
}

static bool is_on_path(const char *name)
{
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        if (g_path_is_absolute(path) && disk_look(path) != PRESENCE_MISSING)
            return true;
    }
    return false;
}

static Doubt doubt_of_missing(const Scene *scene, const Mention *mention, const char *path, Presence presence)
{
    const JobFiles *files = &scene->files;
    bool is_sought = mention->kind == MENTION_SHELL_SCRIPT && !strchr(mention->text, '/');
    if (is_sought && is_on_path(mention->text))
        return (Doubt){0};
    bool is_certain = !is_sought || !scene->may_extend_path;
    g_autofree char *unshipped =
        files->package && !g_path_is_absolute(path) ? explain_unshipped(files, path) : NULL;
    if (unshipped)
        return doubt(mention, is_certain, "%s", unshipped);
    if (mention->kind == MENTION_ARGUMENT || presence == PRESENCE_OUTSIDE || (is_sought && scene->has_image))
        return (Doubt){0};
    g_autofree char *absence = describe_absence(files, path);
    g_autofree char *suggestion = suggest(files, path);
    if (!g_str_equal(path, mention->text))
        return doubt(mention, is_certain, "is sought as %s, which %s; %s", path, absence, suggestion);
    return doubt(mention, is_certain, "%s; %s", absence, suggestion);
}

static bool is_system_path(const char *path)
{
    for (const char *const *folder = system_folders; *folder; folder++) {
        if (path_is_within(path, *folder))
            return true;
    }
    return g_str_equal(path, "/") || g_str_equal(path, "/tmp");
}

/* The cloud or the image may have the same path, so this is never certain. */
static Doubt doubt_of_absolute(const Scene *scene, const Mention *mention)
{
    g_autofree char *path = g_canonicalize_filename(mention->text, "/");
    if ((!scene->is_remote && !scene->has_image) || is_system_path(path) ||
        mounts_cover(scene->spec->mounts, path) || !is_worth_shipping(path))
        return (Doubt){0};
    const char *origin = package_folder(scene->files.package);
    if (origin && path_is_within(path, origin))
        return doubt(mention, false, "is a path of this machine, and the job runs in a copy; write .%s",
                     path + strlen(origin));
    if (scene->has_image)
        return doubt(mention, false, "is a path of this machine, which the job's container does not see; %s",
                     scene->is_remote ? "put it in the package, or mount the cloud's own copy"
                                      : "put it in the package, or give it to --mount");
    /* A data set often has one path on all machines. */
    if (disk_look(path) == PRESENCE_FOLDER && !path_is_within(path, g_get_home_dir()))
        return (Doubt){0};
    return doubt(mention, false,
                 "is a path of this machine, and is not sent; put it in the package, unless %s has it too",
                 scene->cloud);
}

static Doubt doubt_of_path(const Scene *scene, const Mention *mention)
{
    const JobFiles *files = &scene->files;
    bool is_absolute = g_path_is_absolute(mention->text);
    if (is_absolute && !files->sees_this_machine)
        return doubt_of_absolute(scene, mention);
    if (mention->kind == MENTION_ARGUMENT && (is_absolute || !files->package))
        return (Doubt){0};
    g_autofree char *path = join(mention->folder, mention->text);
    Presence presence = job_files_look(files, path);
    if (presence == PRESENCE_MISSING || presence == PRESENCE_OUTSIDE)
        return doubt_of_missing(scene, mention, path, presence);
    if (mention->kind == MENTION_PROGRAM && presence == PRESENCE_FILE)
        return doubt(mention, true, "is not executable; run chmod +x on it, or name its interpreter");
    return (Doubt){0};
}

/* Whether Python could import something of that name from the folder's files: NAME.py, NAME.pyc or an
 * extension. */
static bool has_module_file(const JobFiles *files, const char *folder, const char *name)
{
    g_autofree char *source = g_strconcat(folder, *folder ? "/" : "", name, ".py", NULL);
    if (job_files_look(files, source) != PRESENCE_MISSING)
        return true;
    g_autofree char *start = g_strconcat(name, ".", NULL);
    g_auto(GStrv) names = job_files_list(files, folder);
    for (char **file = names; *file; file++) {
        if (g_str_has_prefix(*file, start) &&
            (g_str_has_suffix(*file, ".pyc") || g_str_has_suffix(*file, ".so")))
            return true;
    }
    return false;
}

static bool has_python_source(const JobFiles *files, const char *folder)
{
    g_auto(GStrv) names = job_files_list(files, folder);
    char **name = names;
    while (*name && !g_str_has_suffix(*name, ".py"))
        name++;
    return *name != NULL;
}

/* The first file that the module's name leads to and that is missing; NULL if there is none, or may be none.
 */
static char *find_missing_part(const JobFiles *files, const char *top, char *const *names)
{
    g_autofree char *folder = g_strdup(top);
    for (; *names; names++) {
        g_autofree char *below = g_build_filename(folder, *names, NULL);
        Presence presence = job_files_look(files, below);
        if (presence == PRESENCE_UNKNOWN || has_module_file(files, folder, *names))
            return NULL;
        if (presence != PRESENCE_FOLDER)
            return g_strconcat(below, ".py", NULL);
        g_free(folder);
        folder = g_steal_pointer(&below);
    }
    return has_module_file(files, folder, "__main__") ? NULL : g_build_filename(folder, "__main__.py", NULL);
}

/* Nothing of the job's has the first name, so the module may be installed. But it may also be a slip. */
static Doubt doubt_of_foreign_module(const Scene *scene, const Mention *mention, char **names)
{
    const JobFiles *files = &scene->files;
    g_autofree char *stem = g_strdelimit(g_strdup(mention->text), ".", '/');
    g_autofree char *file = g_strconcat(mention->folder, *mention->folder ? "/" : "", stem, ".py", NULL);
    g_autofree char *unshipped =
        files->package && !g_path_is_absolute(file) ? explain_unshipped(files, file) : NULL;
    if (unshipped)
        return doubt(mention, false, "is not shipped: %s %s", file, unshipped);
    g_auto(GStrv) others = job_files_list(files, mention->folder);
    for (char **other = others; *other; other++) {
        if (g_str_has_suffix(*other, ".py"))
            (*other)[strlen(*other) - strlen(".py")] = '\0';
        bool is_slip = **other == *names[0] &&
                       ABS((ssize_t)strlen(*other) - (ssize_t)strlen(names[0])) <= 1 &&
                       text_nearest(names[0], (const char *[]){*other, NULL});
        if (!is_slip)
            continue;
        g_autofree char *meant = g_strconcat(*other, mention->text + strlen(names[0]), NULL);
        g_auto(GStrv) meant_names = g_strsplit(meant, ".", -1);
        g_autofree char *missing = find_missing_part(files, mention->folder, meant_names);
        if (!missing)
            return doubt(mention, false, "is not among the job's files; did you mean %s?", meant);
    }
    return (Doubt){0};
}

static Doubt doubt_of_module(const Scene *scene, const Mention *mention)
{
    const JobFiles *files = &scene->files;
    g_autofree char *as_file = join(mention->folder, mention->text);
    if (g_str_has_suffix(as_file, ".py") && presence_is_there(job_files_look(files, as_file)))
        return doubt(mention, true, "is a file; name it with dots and without .py, or run it as a script");
    g_auto(GStrv) names = g_strsplit(mention->text, ".", -1);
    g_autofree char *missing = find_missing_part(files, mention->folder, names);
    if (!missing || !*names[0] || strchr(mention->text, '/'))
        return (Doubt){0};
    g_autofree char *top = join(mention->folder, names[0]);
    if (job_files_look(files, top) != PRESENCE_FOLDER)
        return doubt_of_foreign_module(scene, mention, names);
    /* Only a folder with __init__.py hides an installed package of its name. */
    bool hides_others = has_module_file(files, top, "__init__");
    g_autofree char *unshipped =
        files->package && !g_path_is_absolute(missing) ? explain_unshipped(files, missing) : NULL;
    if (unshipped)
        return doubt(mention, hides_others, "is not shipped: %s %s", missing, unshipped);
    if (!hides_others && !has_python_source(files, top))
        return (Doubt){0};
    g_autofree char *absence = describe_absence(files, missing);
    g_autofree char *suggestion = suggest(files, missing);
    return doubt(mention, hides_others, "cannot be run: %s %s; %s", missing, absence, suggestion);
}

Doubt doubt_of(const Scene *scene, const Mention *mention)
{
    return mention->kind == MENTION_MODULE ? doubt_of_module(scene, mention) : doubt_of_path(scene, mention);
}
