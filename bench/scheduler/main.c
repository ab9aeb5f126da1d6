#include <inttypes.h>
#include <stdlib.h>

#include "scheduler.h"

#define USAGE                                       \
    "usage: scheduler replay [TRACE.csv [NODES]]\n" \
    "       scheduler pass ROUNDS\n"

enum {
    EXIT_USAGE = 2,
};

void add_node(Queue *queue, int64_t number, const char *model)
{
    PoolDevice cards[GPUS_PER_NODE];
    for (int id = 0; id < GPUS_PER_NODE; id++) {
        cards[id] = (PoolDevice){.id = id, .model = model};
        for (int other = 0; other < GPUS_PER_NODE; other++)
            cards[id].closeness[other] = id / 4 == other / 4 ? 120 : 100;
    }
    g_autofree char *name = g_strdup_printf("%" PRId64, number);
    queue_set_pool(queue, name,
                   (Resources){96000, INT64_C(1024) << 30, (int64_t)GPUS_PER_NODE * WHOLE_DEVICE, 0}, cards);
}

static bool read_count(const char *text, int64_t *ret_count)
{
    return g_ascii_string_to_signed(text, 10, 1, NODE_LIMIT, ret_count, NULL);
}

static int replay(const char *path, int64_t nodes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) trace = path ? trace_read(path, &error) : trace_invent();
    bool is_sound = trace && replay_report(trace, nodes, &error);
    if (error)
        g_printerr("scheduler: %s\n", error->message);
    return is_sound ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    int64_t count = 0;
    if (argc == 3 && g_str_equal(argv[1], "pass") && read_count(argv[2], &count)) {
        pass_report((int)count);
        return EXIT_SUCCESS;
    }
    if (argc >= 2 && argc <= 4 && g_str_equal(argv[1], "replay") && (argc < 4 || read_count(argv[3], &count)))
        return replay(argv[2], count);
    g_printerr(USAGE);
    return EXIT_USAGE;
}
