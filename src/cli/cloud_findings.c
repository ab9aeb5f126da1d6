/* From what the server has tried out on a cloud's sites to findings. */
#include <inttypes.h>

#include "cli/findings.h"
#include "spec/cloud_config.h"

typedef struct Subject {
    json_t *findings;
    const json_t *cloud;
    const json_t *site;
    const char *cloud_name;
    char *label; /* comes before the names of its checks; NULL for the local cloud */
} Subject;

/* Takes `fix`. */
static void report(const Subject *subject, const char *aspect, Verdict verdict, char *fix, const char *detail)
{
    g_autofree char *check = subject->label ? g_strjoin(" ", subject->label, aspect, NULL) : g_strdup(aspect);
    findings_add(subject->findings, check, verdict, fix, "%s", detail);
    g_free(fix);
}

/* A sentence about a key of this cloud in the configuration. */
static char *advise(const Subject *subject, const char *before, const char *key, const char *after)
{
    return g_strdup_printf("%s `%s%s.%s` in config.yaml%s", before, subject->label ? "clouds." : "",
                           subject->cloud_name, key, after);
}

static void check_root(const Subject *subject)
{
    g_autofree char *root = json_get_bytes(subject->site, "root");
    g_autofree char *failure = json_get_bytes(subject->site, "root_error");
    report(subject, "root", failure ? VERDICT_FAULT : VERDICT_OK,
           advise(subject, "set", "root", " to a folder that you can write to, and that has room"),
           failure ? failure : root);
}

static void check_limits(const Subject *subject)
{
    const char *cpu = json_get_text(subject->site, "cpu_method");
    const char *memory = json_get_text(subject->site, "memory_method");
    g_autofree char *place = json_get_bytes(subject->site, "limits_detail");
    g_autofree char *detail =
        g_strdup_printf("CPU by %s, memory by %s%s%s", cpu, memory, *place ? "; " : "", place);
    bool is_exact = g_strcmp0(cpu, "sampling") != 0 && g_strcmp0(memory, "sampling") != 0;
    report(subject, "limits", is_exact ? VERDICT_OK : VERDICT_WARNING,
           advise(subject, "for exact limits, set", "cgroup", " to a cgroup that is delegated to you"),
           detail);
}

static void check_logout(const Subject *subject)
{
    g_autofree char *logout = json_get_bytes(subject->site, "logout");
    report(subject, "logout", json_get_flag(subject->site, "survives_logout") ? VERDICT_OK : VERDICT_WARNING,
           g_strdup_printf("run `loginctl enable-linger`%s, then `stoker server restart`",
                           subject->label ? " there" : ""),
           logout);
}

/* As in "0,1: Tesla T4; 2: NVIDIA A10". */
static void list_devices(const Subject *subject, const char *key)
{
    const json_t *devices = json_object_get(subject->site, key);
    g_autoptr(GString) detail = g_string_new(NULL);
    for (size_t index = 0; index < json_array_size(devices); index++) {
        const json_t *device = json_array_get(devices, index);
        const char *model = json_get_text(device, "model");
        const char *next = json_get_text(json_array_get(devices, index + 1), "model");
        g_string_append_printf(detail, "%" PRId64, json_get_number(device, "id"));
        if (g_strcmp0(model, next) == 0)
            g_string_append_c(detail, ',');
        else
            g_string_append_printf(detail, ": %s%s", model, next ? "; " : "");
    }
    if (detail->len > 0)
        report(subject, key, VERDICT_OK, NULL, detail->str);
}

static void check_devices(const Subject *subject)
{
    g_autofree char *trouble = json_get_bytes(subject->site, "gpu_trouble");
    if (trouble)
        report(
            subject, "gpus", VERDICT_WARNING,
            advise(subject, "make `nvidia-smi` work, or declare", "gpus", "; then `stoker server restart`"),
            trouble);
    list_devices(subject, "gpus");
    list_devices(subject, "npus");
}

static void check_programs(const Subject *subject)
{
    const json_t *missing = json_object_get(subject->site, "missing_programs");
    if (!missing)
        return;
    g_autoptr(GString) detail = g_string_new(json_array_size(missing) ? "not found:" : "all are there");
    for (size_t index = 0; index < json_array_size(missing); index++)
        g_string_append_printf(detail, " %s", json_string_value(json_array_get(missing, index)));
    char *fix =
        json_get_text(subject->site, "destination")
            ? g_strdup("add their folder to PATH there, in a start-up file that `ssh HOST sh` reads")
            : advise(subject, "put them on PATH, or set", "loginNode", "; then `stoker server restart`");
    report(subject, "commands", json_array_size(missing) ? VERDICT_FAULT : VERDICT_OK, fix, detail->str);
}

/* Few jobs need one, so its lack is a warning only where the configuration names it. */
static void check_engine(const Subject *subject)
{
    g_autofree char *engine = json_get_bytes(subject->site, "engine");
    g_autofree char *failure = json_get_bytes(subject->site, "engine_error");
    if (!engine && !failure)
        return;
    g_autofree char *lack = failure ? g_strconcat("none for jobs with an image: ", failure, NULL) : NULL;
    bool is_wanted = json_get_flag(subject->site, "engine_configured");
    report(subject, "containers", failure && is_wanted ? VERDICT_WARNING : VERDICT_OK,
           advise(subject, "start it, or change", "engine", ""), engine ? engine : lack);
}

static void check_link(const Subject *subject, const char *trouble)
{
    g_autofree char *host = json_get_bytes(subject->site, "host");
    g_autofree char *reached = g_strconcat("reached ", host, NULL);
    Verdict loss = json_get_text(subject->cloud, "host") ? VERDICT_WARNING : VERDICT_FAULT;
    char *fix = json_get_text(subject->site, "destination")
                    ? g_strdup_printf("mend that; `stoker cloud connect %s` tries again, and can sign in",
                                      subject->cloud_name)
                    : g_strdup("see server.log in the home");
    report(subject, "link", trouble ? loss : VERDICT_OK, fix, trouble ? trouble : reached);
}

static void check_site(const Subject *subject)
{
    g_autofree char *trouble = json_get_bytes(subject->site, "trouble");
    if (trouble || json_get_text(subject->site, "destination"))
        check_link(subject, trouble);
    if (trouble)
        return;
    check_root(subject);
    check_programs(subject);
    /* Elsewhere the jobs run on other nodes, under a scheduler's limits. */
    if (json_is_number(json_object_get(subject->cloud, "cpus"))) {
        check_limits(subject);
        check_logout(subject);
        check_devices(subject);
    }
    check_engine(subject);
}

static char *label_of(const char *cloud_name, const json_t *site)
{
    const char *name = json_get_text(site, "name");
    if (g_str_equal(cloud_name, LOCAL_CLOUD))
        return NULL;
    return g_str_equal(cloud_name, name) ? g_strdup(name) : g_strjoin("/", cloud_name, name, NULL);
}

void findings_add_cloud(json_t *findings, const json_t *cloud)
{
    const char *name = json_get_text(cloud, "name");
    const json_t *sites = json_object_get(cloud, "sites");
    for (size_t index = 0; index < json_array_size(sites); index++) {
        const json_t *site = json_array_get(sites, index);
        g_autofree char *label = label_of(name, site);
        check_site(&(Subject){findings, cloud, site, name, label});
    }
    g_autofree char *trouble = json_get_bytes(cloud, "trouble");
    g_autofree char *check = g_strconcat(name, " scheduler", NULL);
    if (trouble && json_get_text(cloud, "host"))
        findings_add(findings, check, VERDICT_FAULT,
                     "make sure that its own commands work there, or ask its administrator", "%s", trouble);
}
