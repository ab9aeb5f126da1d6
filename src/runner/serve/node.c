/* Prepares the node once, and describes it on request. */
#include "runner/serve/node.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "runner/devices/ascend.h"
#include "runner/devices/nvidia.h"
#include "runner/devices/offer.h"
#include "runner/serve/controllers.h"
#include "runner/serve/operations.h"
#include "runner/serve/systemd.h"
#include "runner/system/files.h"
#include "runner/system/process.h"
#include "wire/message.h"

enum {
    PROCESSOR_LIMIT = 8192, /* the kernel's */
};

static Controller controllers[RESOURCE_COUNT];
static Logout logout;
static const char *runner;

static void export(const char *name, const char *value)
{
    (void)(value ? setenv(name, value, true) : unsetenv(name));
}

void node_prepare(const char *cgroup, const char *program)
{
    runner = program;
    if (!cgroup)
        systemd_enter_scope();
    /* Held until the exit, against collect_runners() on other hosts. */
    (void)flock(open(runner, O_RDONLY | O_CLOEXEC), LOCK_SH | LOCK_NB);
    logout = systemd_judge_logout();
    controllers_prepare(controllers, cgroup);
    export(MEMORY_CGROUPS_VARIABLE, controllers[RESOURCE_MEMORY].parent);
    export(CPU_CGROUPS_VARIABLE, controllers[RESOURCE_CPU].parent);
    export(LOGOUT_VARIABLE, logout.text);
}

static int64_t count_millicores(void)
{
    cpu_set_t allowed[PROCESSOR_LIMIT / CPU_SETSIZE] = {0};
    bool known = sched_getaffinity(0, sizeof allowed, allowed) == 0;
    return 1000 * (known ? CPU_COUNT_S(sizeof allowed, allowed) : sysconf(_SC_NPROCESSORS_ONLN));
}

static int64_t measure_memory(void)
{
    struct sysinfo system = {0};
    (void)sysinfo(&system);
    return (int64_t)system.totalram * system.mem_unit;
}

static int64_t within_ceiling(Resource resource, int64_t amount)
{
    int64_t ceiling = controllers_find_ceiling(controllers, resource);
    return ceiling < amount ? ceiling : amount;
}

static const char *limit_method(Resource resource)
{
    const Controller *controller = &controllers[resource];
    return cgroup_method(controller->parent ? controller->hierarchy.version : CGROUP_NONE);
}

/* Slurm sets no mask in an allocation without GPUs. */
static const char *gpu_mask(void)
{
    const char *mask = getenv(device_mask_variable(DEVICE_GPU));
    return !mask && getenv("SLURM_JOB_ID") ? "" : mask;
}

/* They are looked for once, since that wakes every card. */
static void describe_devices(Buffer *reply)
{
    static Buffer facts;
    static bool is_known;
    if (!is_known) {
        nvidia_describe(true, &facts);
        ascend_describe(&facts);
        message_add_text(&facts, NODE_GPU_MASK, gpu_mask());
        message_add_text(&facts, NODE_NPU_MASK, getenv(device_mask_variable(DEVICE_NPU)));
    }
    is_known = true;
    buffer_append(reply, facts.data, facts.size);
}

bool inspect_node(Bytes request, Buffer *reply, Failure *failure)
{
    (void)request;
    (void)failure;
    AUTO_FREE char *detail = controllers_describe(controllers);
    message_add_text(reply, NODE_HOST, host_name());
    message_add_text(reply, NODE_BOOT_ID, boot_id());
    message_add_number(reply, NODE_MILLICORES, within_ceiling(RESOURCE_CPU, count_millicores()));
    message_add_number(reply, NODE_MEMORY, within_ceiling(RESOURCE_MEMORY, measure_memory()));
    message_add_text(reply, NODE_MEMORY_METHOD, limit_method(RESOURCE_MEMORY));
    message_add_text(reply, NODE_CPU_METHOD, limit_method(RESOURCE_CPU));
    message_add_text(reply, NODE_LIMITS_DETAIL, detail);
    message_add_number(reply, NODE_SURVIVES_LOGOUT, logout.survives);
    message_add_text(reply, NODE_LOGOUT, logout.text);
    message_add_text(reply, NODE_HOME, getenv("HOME"));
    message_add_text(reply, NODE_RUNNER, runner);
    message_add_number(reply, NODE_USER_ID, geteuid());
    describe_devices(reply);
    return true;
}

/* The locks are looked at twice, lest a task that ends meanwhile pass for a foreign process. */
bool find_foreign_gpus(Bytes request, Buffer *reply, Failure *failure)
{
    __attribute__((cleanup(offer_clear))) Offer offer;
    offer_init(&offer, message_bytes(request, REQUEST_CONTENT));
    if (!offer_open_locks(&offer, failure))
        return false;
    offer_survey(&offer);
    DeviceSet was_idle = offer.idle;
    AUTO_BUFFER report = {0};
    nvidia_describe(false, &report);
    offer_read_report(&offer, buffer_bytes(&report));
    offer_survey(&offer);
    message_add_number(reply, REPLY_DEVICES, (int64_t)(offer_foreign(&offer) & was_idle));
    return true;
}
