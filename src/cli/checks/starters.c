#include "cli/checks/starters.h"

#include "base/glob.h"

/* Lists of options are separated by spaces, and have hyphens where the program also takes underscores. */
typedef struct Starter {
    const char *names;
    const char *verb; /* its first argument, or NULL */
    Target target;
    const char *switches;
    const char *valued;
    size_t operands; /* words between its options and its target */
} Starter;

// clang-format off
static const Starter starters[] = {
    {"torchrun torch.distributed.run torch.distributed.launch", NULL, TARGET_SCRIPT,
     "--standalone --use-env --run-path",
     "--nnodes --nproc-per-node --nproc --node-rank --master-addr --master-port --local-addr --rdzv-backend "
     "--rdzv-endpoint --rdzv-id --rdzv-conf --max-restarts --monitor-interval --start-method --role --log-dir "
     "--redirects -r --tee -t --local-ranks-filter", 0},
    {"accelerate", "launch", TARGET_SCRIPT,
     "--cpu --multi-gpu --tpu --use-deepspeed --use-fsdp --use-megatron-lm --same-network --debug --quiet -q",
     "--config-file --num-processes --num-machines --machine-rank --main-process-ip --main-process-port "
     "--mixed-precision --gpu-ids --num-cpu-threads-per-process --dynamo-backend --rdzv-backend --rdzv-conf "
     "--max-restarts --deepspeed-config-file --zero-stage --gradient-accumulation-steps", 0},
    {"deepspeed", NULL, TARGET_SCRIPT,
     "--no-local-rank --no-ssh --no-ssh-check --force-multi --bind-cores-to-rank",
     "--num-gpus --num-accelerators --num-nodes --hostfile -H --include -i --exclude -e --master-addr "
     "--master-port --node-rank --launcher --launcher-args --ssh-port", 0},
    {"mpirun mpiexec", NULL, TARGET_COMMAND,
     "--allow-run-as-root --oversubscribe --use-hwthread-cpus --tag-output --report-bindings -q -v",
     "-n -np --np -c -N -ppn -npernode --npernode -H -host --host -hosts -hostfile --hostfile -machinefile -f -x "
     "-bind-to --bind-to -map-by --map-by --rank-by", 0},
    {"horovodrun", NULL, TARGET_COMMAND, "--gloo --mpi --verbose", "-np --num-proc -H --hosts --hostfile", 0},
    {"srun", NULL, TARGET_COMMAND,
     "-l --label -u --unbuffered --exclusive --exact --overlap -K --kill-on-bad-exit",
     "-n --ntasks -N --nodes -c --cpus-per-task -G --gpus --gres --mem --mpi --cpu-bind --ntasks-per-node", 0},
    {"env exec time nohup", NULL, TARGET_COMMAND, "", "", 0},
    {"nice", NULL, TARGET_COMMAND, "", "-n", 0},
    {"timeout", NULL, TARGET_COMMAND, "--preserve-status --foreground", "-s --signal -k --kill-after", 1},
    {"source .", NULL, TARGET_SHELL_SCRIPT, "", "", 0},
};
// clang-format on

/* With these a path means something else: another folder, image or machine. */
static const char *const moving_options[] = {"-C",    "-D",    "-wd",          "--wd", "*wdir",
                                             "--ch*", "*path", "--container*", NULL};

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (; *list; list += strspn(list, " ")) {
        size_t own = strcspn(list, " ");
        if (own == length && strncmp(list, name, length) == 0)
            return true;
        list += own;
    }
    return false;
}

static bool is_moving(const char *option)
{
    return glob_matches_any(moving_options, option);
}

static Start start_at(Target target, const Word *words, size_t count, size_t index)
{
    /* The first word of a command may set a variable. */
    if (index >= count || (!words[index].is_literal && target != TARGET_COMMAND))
        return (Start){0};
    return (Start){.target = target, .index = index, .text = words[index].text};
}

/* How many words the option takes up; 0 if that is not known. It may change the kind of target. */
static size_t measure_option(const Starter *starter, const char *name, bool has_value, Target *target)
{
    if (starter->target == TARGET_SCRIPT && is_listed("-m --module --no-python", name)) {
        *target = g_str_equal(name, "--no-python") ? TARGET_COMMAND : TARGET_MODULE;
        return 1;
    }
    if (is_listed(starter->switches, name) || (has_value && !is_moving(name)))
        return 1;
    if (is_listed("-mca --mca -genv", name))
        return 3;
    return is_listed(starter->valued, name) ? 2 : 0;
}

static Start read_options(const Starter *starter, const Word *words, size_t count)
{
    Target target = starter->target;
    size_t index = starter->verb ? 2 : 1;
    while (index < count && *words[index].text == '-') {
        const char *word = words[index].text;
        g_autofree char *name = g_strdelimit(g_strndup(word, strcspn(word, "=")), "_", '-');
        size_t length = measure_option(starter, name, strchr(word, '=') != NULL, &target);
        if (length == 0)
            return (Start){.moves = is_moving(name)};
        index += length;
    }
    Start start = start_at(target, words, count, index + starter->operands);
    /* A version with other options could make a value seem the script. */
    return start.target == TARGET_SCRIPT && !g_str_has_suffix(start.text, ".py") ? (Start){0} : start;
}

static Start read_python(const Word *words, size_t count)
{
    bool sees_folder = true;
    size_t index = 1;
    for (; index < count && *words[index].text == '-' && words[index].is_literal; index++) {
        const char *letters = words[index].text + 1;
        size_t switches = strspn(letters, "bBdEiIOPqRsSuvx");
        sees_folder = sees_folder && strcspn(letters, "IP") >= switches;
        const char *rest = letters + switches;
        if (*rest == 'm' && sees_folder)
            return rest[1] ? (Start){TARGET_MODULE, index, rest + 1, false}
                           : start_at(TARGET_MODULE, words, count, index + 1);
        if (*rest == 'W' || *rest == 'X')
            index += !rest[1];
        else if (*rest || switches == 0)
            return (Start){0};
    }
    return start_at(TARGET_SCRIPT, words, count, index);
}

static Start read_shell(const Word *words, size_t count)
{
    Target target = TARGET_SHELL_SCRIPT;
    size_t index = 1;
    for (; index < count && strspn(words[index].text, "-+") > 0; index++) {
        const char *letters = words[index].text + 1;
        if (!*letters || letters[strspn(letters, "ceouvx")])
            return (Start){0};
        if (strchr(letters, 'c'))
            target = TARGET_SHELL_CODE;
        index += strchr(letters, 'o') != NULL;
    }
    return start_at(target, words, count, index);
}

static bool is_python(const char *name)
{
    return g_str_has_prefix(name, "python") && !name[6 + strspn(name + 6, G_CSET_DIGITS ".")];
}

static const Starter *find_starter(const char *name, const Word *words, size_t count)
{
    for (const Starter *starter = starters; starter < starters + G_N_ELEMENTS(starters); starter++) {
        if (is_listed(starter->names, name) &&
            (!starter->verb || (count > 1 && g_str_equal(words[1].text, starter->verb))))
            return starter;
    }
    return NULL;
}

Start starter_find_target(const Word *words, size_t count)
{
    const char *slash = strrchr(words[0].text, '/');
    const char *name = slash ? slash + 1 : words[0].text;
    if (is_python(name))
        return read_python(words, count);
    if (is_listed("sh bash dash zsh", name))
        return read_shell(words, count);
    /* ./time or bin/env is the user's own. */
    bool is_own = slash && *words[0].text != '/' && words[0].is_literal;
    const Starter *starter = is_own ? NULL : find_starter(name, words, count);
    return starter ? read_options(starter, words, count) : (Start){0};
}

Start starter_find_target_of_module(const char *module, const Word *words, size_t count)
{
    const Starter *starter = strchr(module, '.') ? find_starter(module, words, count) : NULL;
    return starter ? read_options(starter, words, count) : (Start){0};
}
