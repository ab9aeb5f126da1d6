#include "cloud/path_probe.h"

#include "cloud/site_command.h"

/* The first argument is the cloud's root if only shared places count, and else empty. Those are the root, a
 * home folder that holds it, and network file systems. What lies behind a broken link or a closed folder may
 * look otherwise to the job. */
static const char script[] =
    "root=$1; shift\n"
    "if [ -n \"$root\" ]; then\n"
    "    home=$(cd -P && pwd) shared=$(cd -P \"$root\" && pwd) || shared=$root\n"
    "    case $shared in \"${home:-.}\"/*) shared=$home;; esac\n"
    "fi\n"
    "is_shared() {\n"
    "    case $(cd -P \"$1\" && pwd)/ in \"$shared\"/*) return 0;; esac\n"
    "    case $(stat -f -c %T \"$1\") in nfs* | lustre | gpfs | fhgfs | beegfs | ceph | panfs) return 0;; esac\n"
    "    false\n"
    "}\n"
    "for path; do\n"
    "    if [ -d \"$path\" ]; then printf d; continue; fi\n"
    "    state=f near=$path\n"
    "    until [ -e \"$near/\" ] || [ -e \"$near\" ] || [ -L \"$near\" ]; do state=m near=${near%/*}; done\n"
    "    [ -e \"$near/\" ] || [ -e \"$near\" ] || state=?\n"
    "    [ -d \"$near/\" ] || near=${near%/*}\n"
    "    [ -x \"$near/\" ] && { [ -z \"$root\" ] || is_shared \"$near/\"; } || state=?\n"
    "    printf %s \"$state\"\n"
    "done\n";

typedef struct Probe {
    size_t count;
    PathProbeCallback done;
    void *data;
} Probe;

static void take_states(void *data, const CommandResult *result, const GError *error)
{
    const Probe *probe = data;
    bool is_whole = !error && result->status == 0 && strlen(result->output) == probe->count;
    probe->done(probe->data, is_whole ? result->output : NULL);
}

void path_probe(Site *site, const char *const *paths, Lifetime *lifetime, PathProbeCallback done, void *data)
{
    const Cloud *cloud = site->cloud;
    Probe *probe = lifetime_alloc(lifetime, sizeof(Probe));
    *probe = (Probe){g_strv_length((char **)paths), done, data};
    g_autofree char *root =
        cloud->type->runs_on_sites ? NULL : site_path(site, cloud_stored_path(cloud, "."));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/bin/sh", "-c", script, "sh", root ? root : "", NULL);
    g_strv_builder_addv(builder, (const char **)paths);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    site_run(site, lifetime, &(SiteCommand){.arguments = (const char *const *)arguments}, take_states, probe);
}
