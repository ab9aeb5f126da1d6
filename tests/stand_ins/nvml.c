/* Stands in for NVIDIA's libnvidia-ml. The file LIBRARY.txt describes the machine, a thing on each line:
 *
 *     card ISLAND SOCKET STATE NAME    cards of one island have NVLink; STATE is fine, lost or mig
 *     compute CARD PID MEBIBYTES       a process; also `graphics`
 *     use CARD PERCENT MEBIBYTES       what is measured of it; this alone is read anew each time
 *     stuck                            a measurement never returns
 *     broken                           the library does not match the driver
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    LIMIT = 16,
    LINE_SIZE = 4096,

    SUCCESS = 0,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    GPU_IS_LOST = 15,
    VERSION_MISMATCH = 18,
    TOPOLOGY_HOST_BRIDGE = 30,
    TOPOLOGY_SYSTEM = 50,
    CAPABILITY_NVLINK = 2,
    PEERING_NOT_SUPPORTED = 5,
};

typedef struct Process {
    unsigned pid;
    unsigned long long memory;
} Process;

typedef struct Processes {
    unsigned count;
    Process items[LIMIT];
} Processes;

typedef struct Card {
    long island;
    long socket;
    char state[LINE_SIZE];
    char name[LINE_SIZE];
    Processes compute;
    Processes graphics;
} Card;

static Card cards[LIMIT];
static unsigned card_count;

static long take_number(char **rest)
{
    return strtol(strsep(rest, " "), NULL, 10);
}

static void read_card(char *rest)
{
    Card *card = &cards[card_count++];
    card->island = take_number(&rest);
    card->socket = take_number(&rest);
    snprintf(card->state, LINE_SIZE, "%s", strsep(&rest, " "));
    snprintf(card->name, LINE_SIZE, "%s", strsep(&rest, "\n"));
}

static void read_process(char *rest, bool computes)
{
    Card *card = &cards[take_number(&rest)];
    Processes *list = computes ? &card->compute : &card->graphics;
    Process *process = &list->items[list->count++];
    process->pid = take_number(&rest);
    process->memory = take_number(&rest) << 20;
}

static FILE *open_description(void)
{
    char path[LINE_SIZE];
    Dl_info self;
    dladdr(cards, &self);
    snprintf(path, sizeof path, "%s.txt", self.dli_fname);
    return fopen(path, "r");
}

int nvmlInit_v2(void)
{
    char line[LINE_SIZE];
    FILE *file = open_description();
    bool broken = false;
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        const char *word = strsep(&rest, " \n");
        if (strcmp(word, "broken") == 0)
            broken = true;
        else if (strcmp(word, "card") == 0)
            read_card(rest);
        else if (strcmp(word, "compute") == 0 || strcmp(word, "graphics") == 0)
            read_process(rest, strcmp(word, "compute") == 0);
    }
    fclose(file);
    return broken ? VERSION_MISMATCH : SUCCESS;
}

const char *nvmlErrorString(int status)
{
    return status == VERSION_MISMATCH ? "Driver/library version mismatch" : "Unknown Error";
}

int nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    return snprintf(text, size, "550.54.15") < (int)size ? SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlSystemGetCudaDriverVersion(int *version)
{
    *version = 12040;
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = card_count;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card **card)
{
    *card = &cards[index];
    return strcmp(cards[index].state, "lost") == 0 ? GPU_IS_LOST : SUCCESS;
}

int nvmlDeviceGetName(const Card *card, char *text, unsigned size)
{
    return snprintf(text, size, "%s", card->name) < (int)size ? SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetUUID(const Card *card, char *text, unsigned size)
{
    int length = snprintf(text, size, "GPU-%02de3f822-8c5f-95a5-b379-8dfdeefd7758", (int)(card - cards));
    return length < (int)size ? SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetMigMode(const Card *card, unsigned *current, unsigned *pending)
{
    *current = *pending = strcmp(card->state, "mig") == 0;
    return SUCCESS;
}

int nvmlDeviceGetTopologyCommonAncestor(const Card *card, const Card *other, int *level)
{
    *level = card->socket == other->socket ? TOPOLOGY_HOST_BRIDGE : TOPOLOGY_SYSTEM;
    return SUCCESS;
}

int nvmlDeviceGetP2PStatus(const Card *card, const Card *other, int capability, int *status)
{
    *status = capability == CAPABILITY_NVLINK && card->island != other->island ? PEERING_NOT_SUPPORTED : 0;
    return SUCCESS;
}

static int copy_processes(const Processes *list, unsigned *count, Process *items)
{
    bool fits = list->count <= *count;
    *count = list->count;
    if (fits)
        memcpy(items, list->items, list->count * sizeof *items);
    return fits ? SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetComputeRunningProcesses(const Card *card, unsigned *count, Process *items)
{
    return copy_processes(&card->compute, count, items);
}

int nvmlDeviceGetGraphicsRunningProcesses(const Card *card, unsigned *count, Process *items)
{
    return copy_processes(&card->graphics, count, items);
}

int nvmlDeviceGetHandleByUUID(const char *uuid, Card **card)
{
    for (*card = cards; *card < cards + card_count; ++*card) {
        char own[LINE_SIZE];
        nvmlDeviceGetUUID(*card, own, sizeof own);
        if (strcmp(own, uuid) == 0)
            return SUCCESS;
    }
    return NOT_FOUND;
}

typedef struct Use {
    long percent;
    long mebibytes;
} Use;

static Use measure(const Card *card)
{
    Use use = {0};
    char line[LINE_SIZE];
    FILE *file = open_description();
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        const char *word = strsep(&rest, " \n");
        while (strcmp(word, "stuck") == 0)
            pause();
        if (strcmp(word, "use") == 0 && take_number(&rest) == card - cards) {
            use.percent = take_number(&rest);
            use.mebibytes = take_number(&rest);
        }
    }
    fclose(file);
    return use;
}

int nvmlDeviceGetUtilizationRates(const Card *card, unsigned *cores_and_memory)
{
    cores_and_memory[0] = measure(card).percent;
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(const Card *card, unsigned long long *total_free_and_used)
{
    total_free_and_used[2] = measure(card).mebibytes << 20;
    return SUCCESS;
}
