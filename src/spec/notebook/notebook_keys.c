/* A notebook's keys, in a job file and in the configuration. */
#include "base/units.h"
#include "spec/notebook/notebook.h"
#include "spec/values.h"

enum {
    MINUTE = 60 * 1000,
    DEFAULT_TIMEOUT = 4 * 60 * MINUTE,
    DEFAULT_IDLE_TIMEOUT = 60 * MINUTE,
    DEFAULT_WARN_BEFORE = 10 * MINUTE,
};

const Key notebook_config_keys[] = {
    {"timeout", &timeout_type, .offset = offsetof(NotebookConfig, timeout)},
    {"max_timeout", &timeout_type, .offset = offsetof(NotebookConfig, max_timeout)},
    {"idle_timeout", &timeout_type, .offset = offsetof(NotebookConfig, idle_timeout)},
    {"max_idle_timeout", &timeout_type, .offset = offsetof(NotebookConfig, max_idle_timeout)},
    {0},
};

bool notebook_check(const JobSpec *spec, GError **error)
{
    const struct {
        const char *key;
        bool is_set;
    } uses[] = {
        {"run", spec->run || spec->argv},
        {"module", spec->module != NULL},
        {"type", spec->type != NULL},
        {"roles", spec->roles != NULL},
        {"replicas", spec->replicas > 1},
        {"processes", spec->processes > 1},
        {"launcher", spec->launcher != NULL},
        {"interactive", spec->interactive == 1},
        {"retries", spec->retries > 0},
        {"sweep", spec->sweep.parameters != NULL},
        {"hang_timeout", spec->hang_timeout > 0},
    };
    for (size_t index = 0; spec->notebook == 1 && index < G_N_ELEMENTS(uses); index++) {
        if (uses[index].is_set)
            return error_set(error, ERROR_INVALID,
                             "a notebook is one task that runs JupyterLab, once; remove `%s`",
                             uses[index].key);
    }
    return true;
}

int64_t shorter_limit(int64_t limit, int64_t other)
{
    return other > 0 && (limit <= 0 || other < limit) ? other : limit;
}

static bool check_within(const char *key, int64_t limit, int64_t most, GError **error)
{
    if (shorter_limit(limit, most) == limit)
        return true;
    g_autofree char *allowed = duration_format(most);
    return error_set(error, ERROR_INVALID, "%s: this server allows a notebook %s at most; ask for no more",
                     key, allowed);
}

bool notebook_check_timeout(int64_t timeout, const NotebookConfig *config, GError **error)
{
    return check_within("timeout", timeout, config->max_timeout, error);
}

static int64_t set_or(int64_t number, int64_t fallback)
{
    return number == SPEC_UNSET ? fallback : number;
}

bool notebook_settle_limits(JobSpec *spec, const NotebookConfig *config, int64_t longest_run, GError **error)
{
    int64_t timeout = shorter_limit(set_or(config->timeout, DEFAULT_TIMEOUT), config->max_timeout);
    int64_t idle_timeout =
        shorter_limit(set_or(config->idle_timeout, DEFAULT_IDLE_TIMEOUT), config->max_idle_timeout);
    spec->timeout = set_or(spec->timeout, shorter_limit(timeout, longest_run));
    spec->idle_timeout = set_or(spec->idle_timeout, idle_timeout);
    spec->warn_before = set_or(spec->warn_before, DEFAULT_WARN_BEFORE);
    return notebook_check_timeout(spec->timeout, config, error) &&
           check_within("idle_timeout", spec->idle_timeout, config->max_idle_timeout, error);
}
