/* Permissions, delegation and kernel options can each stand in the way of a cgroup, so nothing here is
 * inferred: a parent is used only after a child process has been limited in a group below it. */
#include "runner/serve/controllers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/process.h"
#include "wire/manifest.h"

#define USUAL_MOUNT "/sys/fs/cgroup"
#define OWN_LEAF "serve"
#define PROBE_PREFIX JOB_NAME_PREFIX "probe-"
#define GENERAL_FIX "set local.cgroup to a cgroup that you may write to and that holds no processes"

typedef struct ResourceTraits {
    const char *controller;
    bool (*limit)(Cgroup group, int64_t amount, Failure *failure);
    int64_t probe_amount;
    int64_t (*read_limit)(Cgroup group);
} ResourceTraits;

static const ResourceTraits traits[RESOURCE_COUNT] = {
    [RESOURCE_MEMORY] = {"memory", cgroup_limit_memory, 1024 * 1024 * 1024, cgroup_memory_limit},
    [RESOURCE_CPU] = {"cpu", cgroup_limit_cpu, 1, cgroup_cpu_limit},
};

static bool group_lists(const char *group, const char *file, const char *controller)
{
    AUTO_FREE char *list = group_read(group, file);
    return list_has_word(list, controller);
}

/* A v2 group other than the root cannot have both processes and controllers for its children. The kernel
 * refuses that for memory, but for cpu it turns the group threaded, which ruins it for jobs. */
static bool vacate(const char *path, Failure *failure)
{
    AUTO_FREE char *type = group_read(path, "cgroup.type");
    AUTO_FREE char *members = group_read(path, "cgroup.procs");
    AUTO_FREE char *only_this_process = text_format("%d\n", (int)getpid());
    bool is_root = !*type;
    if (is_root || !*members)
        return true;
    if (strcmp(members, only_this_process) != 0)
        return fail(failure, 0, "the cgroup %s holds other processes", path);
    AUTO_FREE char *leaf_path = path_join(path, OWN_LEAF);
    Cgroup leaf;
    return cgroup_create(leaf_path, &leaf, failure) && cgroup_join(leaf, failure);
}

static bool enable_for_children(const char *path, const char *controller, Failure *failure)
{
    if (group_lists(path, "cgroup.subtree_control", controller))
        return true;
    if (!group_lists(path, "cgroup.controllers", controller))
        return fail(failure, ENOTSUP, "the %s controller is not delegated to %s", controller, path);
    AUTO_FREE char *change = text_format("+%s", controller);
    return vacate(path, failure) &&
           cgroup_write((Cgroup){CGROUP_V2, path}, "cgroup.subtree_control", change, failure);
}

/* Hands a controller down to a group that was named, as far as permissions allow. */
static void enable_from_above(const Controller *controller, const char *path)
{
    if (strcmp(path, controller->hierarchy.mount) == 0 ||
        group_lists(path, "cgroup.controllers", controller->name))
        return;
    AUTO_FREE char *above = path_parent(path);
    enable_from_above(controller, above);
    (void)enable_for_children(above, controller->name, NULL);
}

static bool child_can_join(Cgroup group, const char *parent, Failure *failure)
{
    pid_t child = fork();
    if (child == 0)
        _exit(cgroup_join(group, failure) ? 0 : failure->code);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return fail(failure, errno, "cannot start a process");
    return status == 0 || fail(failure, WEXITSTATUS(status), "cannot move a process into %s", parent);
}

/* Those of a process that was killed as it probed. */
static void remove_old_probes(const char *parent)
{
    AUTO_FOLDER DIR *folder = folder_open(AT_FDCWD, parent);
    for (struct dirent *entry; folder && (entry = folder_next(folder));) {
        bool is_probe = strncmp(entry->d_name, PROBE_PREFIX, strlen(PROBE_PREFIX)) == 0;
        pid_t prober = is_probe ? (pid_t)strtol(entry->d_name + strlen(PROBE_PREFIX), NULL, 10) : 0;
        ProcessStatus status;
        if (prober > 0 && !(process_read_status(prober, &status) && status.alive))
            (void)unlinkat(dirfd(folder), entry->d_name, AT_REMOVEDIR);
    }
}

static bool probe(const char *parent, Resource resource, Failure *failure)
{
    remove_old_probes(parent);
    AUTO_FREE char *path = text_format("%s/" PROBE_PREFIX "%d", parent, (int)getpid());
    Cgroup group;
    if (!cgroup_create(path, &group, failure))
        return fail(failure, failure->code, "cannot make a cgroup in %s", parent);
    /* The limit comes second, or it would slow the child. */
    bool works = child_can_join(group, parent, failure) &&
                 traits[resource].limit(group, traits[resource].probe_amount, failure);
    (void)cgroup_remove(group, NULL);
    return works;
}

/* The setting as a path from a hierarchy's root, with no slash at either end. */
static char *relative_name(const Controller *controllers, const char *setting)
{
    const char *name = path_below(setting, USUAL_MOUNT);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const char *mount = controllers[resource].hierarchy.mount;
        if (mount && path_below(setting, mount))
            name = path_below(setting, mount);
    }
    name = name ? name : setting;
    name += strspn(name, "/");
    size_t length = strlen(name);
    while (length > 0 && name[length - 1] == '/')
        length--;
    return text_format("%.*s", (int)length, name);
}

/* NULL on failure. */
static char *make_named_group(const Controller *controller, const char *name, Failure *failure)
{
    if (*name && !entry_path_is_valid(name)) {
        (void)fail(failure, 0, "'%s' is not the name of a cgroup", name);
        return NULL;
    }
    AUTO_FREE char *path = text_format("%s%s%s", controller->hierarchy.mount, *name ? "/" : "", name);
    if (!make_folders(path, 0755, failure))
        return NULL;
    if (controller->hierarchy.version == CGROUP_V2)
        enable_from_above(controller, path);
    return text_format("%s", path);
}

/* `name` is NULL for this process's own group. */
static bool choose_parent(Controller *controller, Resource resource, const char *name, Failure *failure)
{
    const Hierarchy *hierarchy = &controller->hierarchy;
    AUTO_FREE char *parent =
        name ? make_named_group(controller, name, failure) : text_format("%s", hierarchy->own);
    if (!parent)
        return false;
    if (hierarchy->version == CGROUP_V2 && !enable_for_children(parent, controller->name, failure))
        return false;
    if (!probe(parent, resource, failure))
        return false;
    controller->parent = text_format("%s", parent);
    return true;
}

static void add_fix(Controller *controller)
{
    Failure *obstacle = &controller->obstacle;
    if (obstacle->code == ENOTSUP && strstr(controller->hierarchy.own, "/user@"))
        (void)fail(obstacle, 0,
                   "systemd does not delegate the %s controller to users (an administrator can add it "
                   "to Delegate= with `systemctl edit user@.service`)",
                   controller->name);
    else
        (void)fail(obstacle, 0, "%s (" GENERAL_FIX ")", obstacle->text);
}

void controllers_prepare(Controller controllers[RESOURCE_COUNT], const char *setting)
{
    /* Both are found first, because choosing a parent may move this process. */
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const char *controller = traits[resource].controller;
        controllers[resource] = (Controller){.name = controller, .hierarchy = hierarchy_find(controller)};
    }
    AUTO_FREE char *name = setting ? relative_name(controllers, setting) : NULL;
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        Controller *controller = &controllers[resource];
        if (setting && strcmp(setting, "none") == 0)
            (void)fail(&controller->obstacle, 0, "local.cgroup is none (remove that setting to use cgroups)");
        else if (controller->hierarchy.version == CGROUP_NONE)
            (void)fail(&controller->obstacle, 0,
                       "no cgroup file system is mounted (mount one at " USUAL_MOUNT ")");
        else if (!choose_parent(controller, resource, name, &controller->obstacle))
            add_fix(controller);
    }
}

static char *describe(const Controller *controller)
{
    if (controller->parent)
        return text_format("cgroups go in %s", controller->parent);
    return text_format("no cgroups: %s", controller->obstacle.text);
}

char *controllers_describe(const Controller controllers[RESOURCE_COUNT])
{
    AUTO_FREE char *memory = describe(&controllers[RESOURCE_MEMORY]);
    AUTO_FREE char *cpu = describe(&controllers[RESOURCE_CPU]);
    if (strcmp(memory, cpu) == 0)
        return text_format("%s", memory);
    return text_format("for memory, %s; for CPU, %s", memory, cpu);
}

int64_t controllers_find_ceiling(const Controller controllers[RESOURCE_COUNT], Resource resource)
{
    const Controller *controller = &controllers[resource];
    const Hierarchy *hierarchy = &controller->hierarchy;
    int64_t ceiling = INT64_MAX;
    if (hierarchy->version == CGROUP_NONE)
        return ceiling;
    AUTO_FREE char *path = text_format("%s", controller->parent ? controller->parent : hierarchy->own);
    for (; *path && path_below(path, hierarchy->mount); *strrchr(path, '/') = '\0') {
        int64_t limit = traits[resource].read_limit((Cgroup){hierarchy->version, path});
        if (limit < ceiling)
            ceiling = limit;
    }
    return ceiling;
}
