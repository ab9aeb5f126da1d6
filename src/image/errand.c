#include "image/errand.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "package/libarchive.h"
#include "storage/libcurl.h"
#include "wire/descriptor.h"

enum {
    REPORT_INTERVAL = 100 * 1000, /* microseconds */
};

static const struct {
    const char *name;
    json_t *(*run)(const json_t *order, GError **error);
} actions[] = {
    {"commit", image_commit},
    {"deliver", image_deliver},
    {"withdraw", image_withdraw},
};

static struct {
    const char *name;
    int64_t done;
    int64_t total;
    int64_t next_report;
} present_step;

/* Takes over the value. */
static void write_line(json_t *value)
{
    g_autoptr(json_t) owned = value;
    g_autofree char *text = json_to_text(owned);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    (void)write_all(STDOUT_FILENO, bytes_of_text(line));
}

void errand_advance(int64_t bytes)
{
    present_step.done += bytes;
    int64_t now = g_get_monotonic_time();
    if (!present_step.name || now < present_step.next_report)
        return;
    present_step.next_report = now + REPORT_INTERVAL;
    write_line(json_pack("{ss sI sI}", "step", present_step.name, "done", (json_int_t)present_step.done,
                         "total", (json_int_t)present_step.total));
}

void errand_begin_step(const char *step, int64_t total)
{
    present_step = (__typeof__(present_step)){.name = step, .total = total};
    errand_advance(0);
}

void errand_note(const char *text)
{
    write_line(json_pack("{so}", "note", json_from_bytes(text)));
}

int errand_join(const char *where, GError **error)
{
    int ends[2] = {-1, -1};
    bool is_made = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    AUTO_CLOSE servers_end = ends[1];
    g_autofree char *line = g_strdup_printf("{\"join\": \"%s\"}\n", where);
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &servers_end, sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){line, strlen(line)},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (!is_made || sendmsg(STDOUT_FILENO, &message, 0) < 0) {
        error_set_errno(error, errno, "reach the %s through the server", where);
        descriptor_close(&ends[0]);
    }
    return ends[0];
}

json_t *errand_read_order(GError **error)
{
    json_t *order = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL);
    if (!order || getchar() != '\n') {
        g_clear_pointer(&order, json_decref);
        error_set(error, ERROR_USAGE, "only the server runs this command; see `stoker commit --help`");
    }
    return order;
}

static json_t *act(const json_t *order, GError **error)
{
    if (!libcurl_load(error) || !libarchive_load(error))
        return NULL;
    for (size_t index = 0; index < G_N_ELEMENTS(actions); index++) {
        if (g_strcmp0(json_get_text(order, "action"), actions[index].name) == 0)
            return actions[index].run(order, error);
    }
    error_set(error, ERROR_FAILED,
              "Stoker has been replaced by another version; run `stoker server restart`");
    return NULL;
}

void errand_run(const json_t *order)
{
    (void)signal(SIGPIPE, SIG_IGN);
    g_autoptr(GError) error = NULL;
    json_t *result = act(order, &error);
    write_line(result ? json_pack("{so}", "result", result)
                      : json_pack("{so}", "error", json_from_bytes(error->message)));
}
