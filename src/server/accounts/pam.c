#include "server/accounts/pam.h"

#include <sys/socket.h>
#include <unistd.h>

#include "net/channel.h"
#include "server/child.h"
#include "wire/descriptor.h"

enum {
    /* The process gives up sooner by itself, but a child of a module may hold its output open. */
    ANSWER_MILLISECONDS = 25 * 1000,
};

typedef struct Question {
    Channel *channel;
    PamCallback done;
    void *data;
} Question;

static void hang_up(void *data)
{
    Question *question = data;
    g_clear_pointer(&question->channel, channel_free);
}

static void conclude(void *data)
{
    Question *question = data;
    bool is_right =
        question->channel && bytes_equal(channel_input(question->channel), bytes_of_text("right\n"));
    PamCallback done = question->done;
    question->done = NULL;
    hang_up(question);
    if (done)
        done(question->data, is_right);
}

static void take_answer(void *data)
{
    const Question *question = data;
    Bytes answer = channel_input(question->channel);
    if (channel_is_broken(question->channel) || (answer.size > 0 && answer.data[answer.size - 1] == '\n'))
        conclude(data);
}

void pam_ask(const char *service, const char *account, const char *password, Lifetime *lifetime,
             PamCallback done, void *data)
{
    Question *question = lifetime_alloc(lifetime, sizeof(Question));
    *question = (Question){.done = done, .data = data};
    lifetime_on_end(lifetime, hang_up, question);
    g_autoptr(GError) error = NULL;
    int socket = child_start((const char *[]){"pam", "--", service, account, NULL}, environ, &error);
    lifetime_after(lifetime, socket < 0 ? 0 : ANSWER_MILLISECONDS, conclude, question);
    if (socket < 0) {
        g_printerr("stoker: cannot ask PAM: %s\n", error->message);
        return;
    }
    /* A new socket takes so little at once. */
    (void)write_all(socket, bytes_of_text(password));
    (void)shutdown(socket, SHUT_WR);
    question->channel = channel_new(socket, take_answer, question);
}
