/* stoker server pam: checks one password for the server (server/accounts/pam.h). */
#include <fcntl.h>
#include <security/pam_appl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/library.h"
#include "cli/command.h"
#include "cli/output.h"

enum {
    SECONDS_LIMIT = 20,
    PASSWORD_LIMIT = 4096,
};

static struct {
    __typeof__(pam_start_confdir) *start;
    __typeof__(pam_set_item) *set_item;
    __typeof__(pam_authenticate) *authenticate;
    __typeof__(pam_acct_mgmt) *check_account;
    __typeof__(pam_strerror) *explain;
    __typeof__(pam_end) *end;
} pam;

static const LibraryFunction functions[] = {
    {"pam_start_confdir", &pam.start},
    {"pam_set_item", &pam.set_item},
    {"pam_authenticate", &pam.authenticate},
    {"pam_acct_mgmt", &pam.check_account},
    {"pam_strerror", &pam.explain},
    {"pam_end", &pam.end},
    {0},
};

/* Every hidden question gets the password. PAM frees the answers with free(). */
static int converse(int count, const struct pam_message **messages, struct pam_response **ret_answers,
                    void *password)
{
    struct pam_response *answers = calloc((size_t)count, sizeof *answers);
    if (!answers)
        return PAM_BUF_ERR;
    for (int index = 0; index < count; index++) {
        if (messages[index]->msg_style == PAM_PROMPT_ECHO_OFF)
            answers[index].resp = strdup(password);
    }
    *ret_answers = answers;
    return PAM_SUCCESS;
}

/* The server holds refusals back itself, all alike. */
static void skip_delay(int status G_GNUC_UNUSED, unsigned microseconds G_GNUC_UNUSED,
                       void *data G_GNUC_UNUSED)
{
}

static bool authenticate(const char *service, const char *account, char *password, GError **error)
{
    g_autofree char *name = g_path_get_basename(service);
    g_autofree char *folder = strchr(service, '/') ? g_path_get_dirname(service) : NULL;
    struct pam_conv conversation = {converse, password};
    pam_handle_t *handle = NULL;
    if (pam.start(name, account, &conversation, folder, &handle) != PAM_SUCCESS)
        return error_set(error, ERROR_FAILED, "PAM cannot read the service %s; check `team.pam`", service);
    (void)pam.set_item(handle, PAM_FAIL_DELAY, (const void *)skip_delay);
    int status = pam.authenticate(handle, PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK);
    if (status == PAM_SUCCESS)
        status = pam.check_account(handle, PAM_SILENT | PAM_DISALLOW_NULL_AUTHTOK);
    if (status != PAM_SUCCESS)
        error_set(error, ERROR_FAILED, "PAM refused %s: %s", account, pam.explain(handle, status));
    (void)pam.end(handle, status);
    return status == PAM_SUCCESS;
}

static bool check_password(Call *call, GError **error)
{
    (void)alarm(SECONDS_LIMIT);
    /* Nothing that a module prints may pass for the answer. */
    AUTO_CLOSE answer = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    (void)dup2(STDERR_FILENO, STDOUT_FILENO);
    char password[PASSWORD_LIMIT] = "";
    (void)!fread(password, 1, sizeof password - 1, stdin);
    return library_load("libpam.so.0", functions, "`team.pam` needs libpam0g", error) &&
           authenticate(arguments_word(&call->arguments, 0), arguments_word(&call->arguments, 1), password,
                        error) &&
           output_write(answer, bytes_of_text("right\n"), error);
}

const Command server_pam_command = {
    .name = "server pam",
    .usage = "SERVICE ACCOUNT [FLAGS]",
    .summary = "Ask PAM whether standard input is an account's password, for the server",
    .hidden = true,
    .examples = "server pam stoker alice",
    .options = OPTION_TABLES(common_options),
    .least_words = 2,
    .most_words = 2,
    .venue = VENUE_HERE,
    .run = check_password,
};
