/* Asks NVML about the node's GPUs, and writes NODE_DEVICE or NODE_GPU_TROUBLE (wire/link.h) to stdout. With
 * an argument it also says how the cards are connected. With NVML_METER_OPTION it measures their use instead.
 *
 * NVML is a library for glibc, which the static runner cannot load. So this is a program of its own, which
 * the runner carries inside it. It has to start under the node's glibc, and so uses no symbol that is newer
 * than 2.17. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "runner/devices/nvidia.h"
#include "wire/device.h"
#include "wire/link.h"
#include "wire/message.h"

#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define OLDEST_GLIBC "GLIBC_2.17"
#endif
#ifdef OLDEST_GLIBC
__asm__(".symver dlopen, dlopen@" OLDEST_GLIBC);
__asm__(".symver dlsym, dlsym@" OLDEST_GLIBC);
__asm__(".symver dlerror, dlerror@" OLDEST_GLIBC);
#endif

enum {
    TEXT_SIZE = 96,
    PROCESS_LIMIT = 1024,
    /* Browsers and remote desktops compute a little, and simulators that train also draw. */
    DESKTOP_MEMORY = 1024 * 1024 * 1024,
    NVLINK_CLOSENESS = 100,

    NVML_SUCCESS = 0,
    NVML_SECOND_VERSION = 2 << 24,
    NVML_CAPABILITY_NVLINK = 2,
    NVML_TOPOLOGY_SYSTEM = 50, /* the longest way; it counts down to 0, for two on one board */
};

typedef struct Process {
    unsigned pid;
    unsigned long long memory; /* all ones if that is not known */
} Process;

typedef struct Processes {
    unsigned count;
    Process items[PROCESS_LIMIT];
} Processes;

typedef struct Utilization {
    unsigned cores;
    unsigned memory;
} Utilization;

/* The first version counts what the driver keeps for itself as used. */
typedef struct Memory {
    unsigned long long total, free, used;
} Memory;

typedef struct NewerMemory {
    unsigned version;
    unsigned long long total, reserved, free, used;
} NewerMemory;

typedef int ListProcesses(void *card, unsigned *count, Process *items);

/* Those from `mig_mode` on may be NULL. */
static struct {
    int (*start)(void);
    const char *(*explain)(int status);
    int (*count)(unsigned *count);
    int (*card)(unsigned index, void **card);
    int (*name)(void *card, char *text, unsigned size);
    int (*uuid)(void *card, char *text, unsigned size);
    int (*mig_mode)(void *card, unsigned *current, unsigned *pending);
    int (*distance)(void *card, void *other, int *level);
    int (*peering)(void *card, void *other, int capability, int *status);
    ListProcesses *computing;
    ListProcesses *computing_by_mps;
    ListProcesses *drawing;
    int (*card_by_uuid)(const char *uuid, void **card);
    int (*utilization)(void *card, Utilization *utilization);
    int (*memory)(void *card, Memory *memory);
    int (*newer_memory)(void *card, NewerMemory *memory);
    int (*driver_version)(char *text, unsigned size);
    int (*cuda_version)(int *version);
} nvml;

static void *cards[DEVICE_ID_LIMIT];

/* Returns what went wrong, or NULL. */
static const char *load(void)
{
    const char *path = getenv(NVML_VARIABLE);
    void *library = dlopen(path ? path : "libnvidia-ml.so.1", RTLD_LAZY);
    if (!library)
        return dlerror();
    nvml.start = dlsym(library, "nvmlInit_v2");
    nvml.explain = dlsym(library, "nvmlErrorString");
    nvml.count = dlsym(library, "nvmlDeviceGetCount_v2");
    nvml.card = dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
    nvml.name = dlsym(library, "nvmlDeviceGetName");
    nvml.uuid = dlsym(library, "nvmlDeviceGetUUID");
    if (!nvml.start || !nvml.explain || !nvml.count || !nvml.card || !nvml.name || !nvml.uuid)
        return "the library lacks functions that every driver has";
    nvml.mig_mode = dlsym(library, "nvmlDeviceGetMigMode");
    nvml.distance = dlsym(library, "nvmlDeviceGetTopologyCommonAncestor");
    nvml.peering = dlsym(library, "nvmlDeviceGetP2PStatus");
    /* The first versions of these are in every driver, and the only ones whose layout has never changed. */
    nvml.computing = dlsym(library, "nvmlDeviceGetComputeRunningProcesses");
    nvml.computing_by_mps = dlsym(library, "nvmlDeviceGetMPSComputeRunningProcesses");
    nvml.drawing = dlsym(library, "nvmlDeviceGetGraphicsRunningProcesses");
    nvml.card_by_uuid = dlsym(library, "nvmlDeviceGetHandleByUUID");
    nvml.utilization = dlsym(library, "nvmlDeviceGetUtilizationRates");
    nvml.memory = dlsym(library, "nvmlDeviceGetMemoryInfo");
    nvml.newer_memory = dlsym(library, "nvmlDeviceGetMemoryInfo_v2");
    nvml.driver_version = dlsym(library, "nvmlSystemGetDriverVersion");
    nvml.cuda_version = dlsym(library, "nvmlSystemGetCudaDriverVersion");
    return NULL;
}

/* NULL for a card that is lost, forbidden to this user, or cut into MIG instances. */
static void *open_card(unsigned index)
{
    void *card = NULL;
    unsigned is_cut = 0;
    unsigned will_be_cut = 0;
    if (nvml.card(index, &card) != NVML_SUCCESS)
        return NULL;
    return nvml.mig_mode && nvml.mig_mode(card, &is_cut, &will_be_cut) == NVML_SUCCESS && is_cut ? NULL
                                                                                                 : card;
}

static void list_processes(ListProcesses *list, void *card, Processes *processes)
{
    processes->count = PROCESS_LIMIT;
    if (!list || list(card, &processes->count, processes->items) != NVML_SUCCESS)
        processes->count = 0;
}

static bool is_desktop(Process process, const Processes *drawing)
{
    for (unsigned index = 0; index < drawing->count; index++) {
        if (drawing->items[index].pid == process.pid)
            return process.memory < DESKTOP_MEMORY || process.memory == ~0ULL;
    }
    return false;
}

static void add_users(Buffer *report, ListProcesses *list, void *card)
{
    static Processes computing;
    static Processes drawing;
    list_processes(list, card, &computing);
    list_processes(computing.count > 0 ? nvml.drawing : NULL, card, &drawing);
    for (unsigned index = 0; index < computing.count; index++) {
        if (!is_desktop(computing.items[index], &drawing))
            message_add_number(report, DEVICE_USER, computing.items[index].pid);
    }
}

static uint8_t measure_closeness(void *card, void *other)
{
    int level = 0;
    int status = 0;
    if (!other || other == card)
        return 0;
    bool is_placed =
        nvml.distance && nvml.distance(card, other, &level) == NVML_SUCCESS && level < NVML_TOPOLOGY_SYSTEM;
    bool is_linked = nvml.peering &&
                     nvml.peering(card, other, NVML_CAPABILITY_NVLINK, &status) == NVML_SUCCESS &&
                     status == 0;
    return (is_placed ? NVML_TOPOLOGY_SYSTEM - level : 0) + (is_linked ? NVLINK_CLOSENESS : 0);
}

static void describe_card(Buffer *report, unsigned id, unsigned neighbours)
{
    void *card = cards[id];
    char name[TEXT_SIZE] = "";
    char uuid[TEXT_SIZE] = "";
    if (!card || nvml.uuid(card, uuid, sizeof uuid - 1) != NVML_SUCCESS)
        return;
    uint8_t closeness[DEVICE_ID_LIMIT];
    for (unsigned other = 0; other < neighbours; other++)
        closeness[other] = measure_closeness(card, cards[other]);
    size_t device = message_begin(report, NODE_DEVICE);
    message_add_number(report, DEVICE_KIND, DEVICE_GPU);
    message_add_number(report, DEVICE_ID, id);
    message_add_text(report, DEVICE_MODEL,
                     nvml.name(card, name, sizeof name - 1) == NVML_SUCCESS ? name : "NVIDIA");
    message_add_text(report, DEVICE_UUID, uuid);
    message_add_bytes(report, DEVICE_CLOSENESS, (Bytes){closeness, neighbours});
    add_users(report, nvml.computing, card);
    add_users(report, nvml.computing_by_mps, card);
    message_end(report, device);
}

static DriverVersions find_versions(void)
{
    DriverVersions versions = {0};
    int cuda = 0;
    if (nvml.driver_version)
        (void)nvml.driver_version(versions.driver, sizeof versions.driver - 1);
    if (nvml.cuda_version && nvml.cuda_version(&cuda) == NVML_SUCCESS)
        (void)snprintf(versions.cuda, sizeof versions.cuda, "%d.%d", cuda / 1000, cuda % 1000 / 10);
    return versions;
}

static const char *describe_cards(Buffer *report, bool with_closeness)
{
    unsigned count = 0;
    int status = nvml.start();
    if (status != NVML_SUCCESS || (status = nvml.count(&count)) != NVML_SUCCESS)
        return nvml.explain(status);
    count = count < DEVICE_ID_LIMIT ? count : DEVICE_ID_LIMIT;
    for (unsigned id = 0; id < count; id++)
        cards[id] = open_card(id);
    for (unsigned id = 0; id < count; id++)
        describe_card(report, id, with_closeness ? count : 0);
    if (report->size > 0) {
        DriverVersions versions = find_versions();
        message_add_text(report, NODE_GPU_DRIVER, versions.driver);
        message_add_text(report, NODE_CUDA, versions.cuda);
    }
    return count > 0 && report->size == 0 ? "every card is lost, forbidden to you, or in MIG mode" : NULL;
}

static int64_t measure_memory(void *card)
{
    NewerMemory newer = {.version = sizeof newer | NVML_SECOND_VERSION};
    Memory older = {0};
    if (nvml.newer_memory && nvml.newer_memory(card, &newer) == NVML_SUCCESS)
        return (int64_t)newer.used;
    return nvml.memory && nvml.memory(card, &older) == NVML_SUCCESS ? (int64_t)older.used : 0;
}

static GpuReading measure_cards(unsigned count)
{
    clock_t began = clock();
    GpuReading reading = {0};
    for (unsigned index = 0; index < count; index++) {
        Utilization utilization = {0};
        if (nvml.utilization(cards[index], &utilization) != NVML_SUCCESS)
            continue;
        reading.use[reading.count++] = (uint8_t)utilization.cores;
        reading.memory += measure_memory(cards[index]);
    }
    reading.cost = clock() - began;
    return reading;
}

static unsigned open_listed_cards(char *list)
{
    unsigned count = 0;
    for (const char *name; count < DEVICE_ID_LIMIT && (name = strsep(&list, ","));) {
        unsigned id = 0;
        for (; *name >= '0' && *name <= '9'; name++)
            id = id * 10 + (unsigned)(*name - '0');
        int status = *name ? nvml.card_by_uuid(name, &cards[count]) : nvml.card(id, &cards[count]);
        count += status == NVML_SUCCESS;
    }
    return count;
}

static int serve_readings(char *list)
{
    if (load() || !nvml.card_by_uuid || !nvml.utilization || nvml.start() != NVML_SUCCESS)
        return EXIT_FAILURE;
    unsigned count = open_listed_cards(list);
    DriverVersions versions = find_versions();
    for (char question; read(STDIN_FILENO, &question, 1) == 1;) {
        GpuReading reading = measure_cards(count);
        reading.versions = versions;
        if (write(STDOUT_FILENO, &reading, sizeof reading) != sizeof reading)
            break;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], NVML_METER_OPTION) == 0)
        return serve_readings(argv[2]);
    AUTO_BUFFER report = {0};
    const char *trouble = load();
    message_add_text(&report, NODE_GPU_TROUBLE, trouble ? trouble : describe_cards(&report, argc > 1));
    return write(STDOUT_FILENO, report.data, report.size) != (ssize_t)report.size;
}

/* In place of glibc's own, whose version would demand 2.34. The loader has prepared the library already. */
int enter(int (*start)(int, char **), int argc, char **argv) __asm__("__libc_start_main");

int enter(int (*start)(int, char **), int argc, char **argv)
{
    _exit(start(argc, argv));
}
