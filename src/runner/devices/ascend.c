#include "runner/devices/ascend.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "wire/link.h"
#include "wire/message.h"

#define NODE_FORMAT "/dev/davinci%d"
#define MANAGER_NODE "/dev/davinci_manager"
/* Where hccn_tool keeps what it has set. */
#define NETWORK_FILE "/etc/hccn.conf"
#define NETWORK_FILE_VARIABLE "STOKER_HCCN_CONF"
#define PCI_FOLDER "/sys/bus/pci/devices"
#define HUAWEI "0x19e5\n"

enum {
    FILE_LIMIT = 256 * 1024,
    RING_SIZE = 4, /* NPUs 0 to 3 have direct links, and so have 4 to 7 */
};

static const char *const shared_nodes[] = {MANAGER_NODE, "/dev/devmm_svm", "/dev/hisi_hdc", NULL};
static const char *const driver_files[] = {
    "/usr/local/Ascend/driver",
    "/usr/local/Ascend/add-ons",
    "/usr/local/dcmi",
    "/usr/local/bin/npu-smi",
    "/etc/ascend_install.info",
    "/var/log/npu/conf/slog/slog.conf",
    NETWORK_FILE,
    NULL,
};
static const struct {
    const char *pci_device;
    const char *name;
} models[] = {
    {"0xd100\n", "Ascend 310"},  {"0xd500\n", "Ascend 310P"}, {"0xd801\n", "Ascend 910"},
    {"0xd802\n", "Ascend 910B"}, {"0xd803\n", "Ascend 910C"},
};

DeviceSet ascend_find(void)
{
    DeviceSet found = 0;
    if (access(MANAGER_NODE, F_OK) != 0)
        return 0;
    for (int id = 0; id < DEVICE_ID_LIMIT; id++) {
        AUTO_FREE char *node = text_format(NODE_FORMAT, id);
        if (access(node, R_OK | W_OK) == 0)
            found |= device_set_of(id);
    }
    return found;
}

static bool pci_value_is(const char *address, const char *name, const char *value)
{
    AUTO_FREE char *path = text_format(PCI_FOLDER "/%s/%s", address, name);
    AUTO_BUFFER contents = {0};
    return read_file(path, FILE_LIMIT, &contents, NULL) && strcmp(buffer_text(&contents), value) == 0;
}

/* The driver serves one model in a machine. */
static const char *find_model(void)
{
    AUTO_FOLDER DIR *folder = opendir(PCI_FOLDER);
    for (struct dirent *entry; folder && (entry = folder_next(folder));) {
        if (!pci_value_is(entry->d_name, "vendor", HUAWEI))
            continue;
        for (size_t index = 0; index < sizeof models / sizeof *models; index++) {
            if (pci_value_is(entry->d_name, "device", models[index].pci_device))
                return models[index].name;
        }
    }
    return "Ascend";
}

static void describe_npu(Buffer *facts, int id, const char *model)
{
    uint8_t closeness[DEVICE_ID_LIMIT];
    for (int other = 0; other < DEVICE_ID_LIMIT; other++)
        closeness[other] = other / RING_SIZE == id / RING_SIZE;
    size_t device = message_begin(facts, NODE_DEVICE);
    message_add_number(facts, DEVICE_KIND, DEVICE_NPU);
    message_add_number(facts, DEVICE_ID, id);
    message_add_text(facts, DEVICE_MODEL, model);
    message_add_bytes(facts, DEVICE_CLOSENESS, (Bytes){closeness, sizeof closeness});
    message_end(facts, device);
    AUTO_FREE char *node = text_format(NODE_FORMAT, id);
    message_add_text(facts, NODE_NPU_NODE, node);
}

static void add_existing(Buffer *facts, unsigned tag, const char *const *paths)
{
    for (; *paths; paths++)
        message_add_text(facts, tag, access(*paths, F_OK) == 0 ? *paths : NULL);
}

void ascend_describe(Buffer *facts)
{
    DeviceSet found = ascend_find();
    if (!found)
        return;
    const char *model = find_model();
    DEVICE_SET_FOREACH(id, found)
        describe_npu(facts, id, model);
    add_existing(facts, NODE_NPU_NODE, shared_nodes);
    add_existing(facts, NODE_NPU_FILE, driver_files);
}

char *ascend_address(int id)
{
    const char *path = getenv(NETWORK_FILE_VARIABLE);
    AUTO_BUFFER settings = {0};
    if (!read_file(path ? path : NETWORK_FILE, FILE_LIMIT, &settings, NULL) || settings.size == 0)
        return NULL;
    AUTO_FREE char *key = text_format("address_%d", id);
    char *lines = (char *)settings.data;
    for (char *line; (line = strsep(&lines, "\n"));) {
        char *rest = NULL;
        const char *name = strtok_r(line, "= \t\r", &rest);
        const char *value = name && strcmp(name, key) == 0 ? strtok_r(NULL, "= \t\r", &rest) : NULL;
        struct in6_addr parsed;
        if (value && (inet_pton(AF_INET, value, &parsed) == 1 || inet_pton(AF_INET6, value, &parsed) == 1))
            return text_format("%s", value);
    }
    return NULL;
}

void ascend_remove_others(DeviceSet kept)
{
    DEVICE_SET_FOREACH(id, ascend_find() & ~kept) {
        AUTO_FREE char *node = text_format(NODE_FORMAT, id);
        (void)unlink(node);
    }
}
