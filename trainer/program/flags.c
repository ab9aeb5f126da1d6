#include "program/flags.h"

#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "base/text.h"
#include "cluster/layout.h"
#include "engine/machine.h"
#include "program/log.h"

typedef enum FlagType {
    FLAG_TEXT,
    FLAG_SWITCH,
    FLAG_WHOLE,
    FLAG_POSITIVE,
} FlagType;

typedef struct Flag {
    const char *name;
    size_t offset; /* in Flags */
    FlagType type;
    const char *standard; /* the default */
    const char *help;     /* NULL hides it */
    const char *choices;  /* of a text, as |one|two| */
    int64_t least;
    int64_t most;      /* 0 stands for INT32_MAX */
    unsigned shown_by; /* of Program; 0 stands for the trainer */
} Flag;

#define FLAG(member, kind, value) \
    .name = #member, .offset = offsetof(Flags, member), .type = kind, .standard = value
#define BOTH_PROGRAMS (PROGRAM_TRAINER | PROGRAM_SERVER)
#define LONGEST_TIMEOUT (24 * 60 * 60)
#define UNUSED SIZE_MAX
#define IGNORED(flag, kind) .name = #flag, .offset = UNUSED, .type = kind

static const Flag table[] = {
    {FLAG(config, FLAG_TEXT, ""), "The config file"},
    {FLAG(config_args, FLAG_TEXT, ""), "KEY=VALUE,... for get_config_arg"},
    {FLAG(job, FLAG_TEXT, "train"), "train, test, time or checkgrad", "|train|test|time|checkgrad|"},
    {FLAG(trainer_count, FLAG_WHOLE, "1"), "Cores, or GPUs, to use", .least = 1, .most = MOST_THREADS},
    {FLAG(use_gpu, FLAG_SWITCH, "false"), "Compute on GPUs, through OpenCL"},
    {FLAG(gpu_id, FLAG_WHOLE, "0"), "The first GPU to use, among the visible ones"},
    {FLAG(seed, FLAG_WHOLE, "1"), "Of initial values, shuffling and dropout; 0 takes the clock"},
    {FLAG(num_passes, FLAG_WHOLE, "100"), "Stop before this pass"},
    {FLAG(start_pass, FLAG_WHOLE, "0"), "Start at this pass, from the save of the one before"},
    {FLAG(init_model_path, FLAG_TEXT, ""), "A folder of parameters to start from, or to test"},
    {FLAG(load_missing_parameter_strategy, FLAG_TEXT, "fail"), "fail, rand or zero", "|fail|rand|zero|"},
    {FLAG(resume, FLAG_SWITCH, "false"), "Keep a checkpoint in save_dir, and go on from it if there is one"},
    {FLAG(save_dir, FLAG_TEXT, "./output/model"), "Where the pass folders go; empty saves nothing"},
    {FLAG(saving_period, FLAG_WHOLE, "1"), "Save every so many passes", .least = 1},
    {FLAG(saving_period_by_batches, FLAG_WHOLE, "0"), "Also save every so many batches"},
    {FLAG(save_only_one, FLAG_SWITCH, "false"), "Delete each save once the next is written"},
    {FLAG(log_period, FLAG_WHOLE, "100"), "Log the cost every so many batches"},
    {FLAG(dot_period, FLAG_WHOLE, "1"), "Print a dot every so many batches"},
    {FLAG(show_parameter_stats_period, FLAG_WHOLE, "0"), "Log the parameters' sizes every so many batches"},
    {FLAG(test_period, FLAG_WHOLE, "0"), "Also test every so many batches; the batches to time"},
    {FLAG(test_pass, FLAG_WHOLE, "-1"), "Test the saves from this pass on", .least = -1},
    {FLAG(model_list, FLAG_TEXT, ""), "A file that lists the folders to test"},
    {FLAG(test_wait, FLAG_SWITCH, "false"), "Wait for the folders to test"},
    {FLAG(predict_output_dir, FLAG_TEXT, ""), "With --job=test, write the outputs to rank-00000 there"},
    {FLAG(feat_file, FLAG_TEXT, ""), "With --job=test, write the outputs to this file"},
    {FLAG(checkgrad_eps, FLAG_POSITIVE, "1e-5"), "The smallest relative change of the cost in checkgrad"},
    {FLAG(help, FLAG_SWITCH, "false")},
    {FLAG(with_cost, FLAG_SWITCH, "true")},
    {FLAG(prev_batch_state, FLAG_SWITCH, "false")},
    {FLAG(local, FLAG_SWITCH, "true")},
    {FLAG(pservers, FLAG_TEXT, ""), "Train with these parameter servers: HOST[:PORT],..."},
    {FLAG(port, FLAG_WHOLE, "20134"), "A server's first port", .most = UINT16_MAX, .shown_by = BOTH_PROGRAMS},
    {FLAG(trainer_id, FLAG_WHOLE, NULL), "This trainer's number, from 0; else the servers choose"},
    {FLAG(num_gradient_servers, FLAG_WHOLE, NULL), "How many trainers there are; else 1", .least = 1,
     .most = MOST_TRAINERS, .shown_by = PROGRAM_SERVER},
    {FLAG(ports_num, FLAG_WHOLE, NULL), "Ports for dense parameters, each with a thread; else 1", .least = 1,
     .most = MOST_PORTS, .shown_by = PROGRAM_SERVER},
    {FLAG(ports_num_for_sparse, FLAG_WHOLE, NULL), "Further ports, for the rows of sparse_update parameters",
     .most = MOST_PORTS, .shown_by = PROGRAM_SERVER},
    {FLAG(split_train_list, FLAG_SWITCH, "false"), "Read only this trainer's share of the train_list"},
    {FLAG(peer_timeout, FLAG_WHOLE, "30"), "Seconds after which a silent peer counts as lost", .least = 1,
     .most = LONGEST_TIMEOUT, .shown_by = BOTH_PROGRAMS},
    {FLAG(join_timeout, FLAG_WHOLE, "300"), "Seconds to wait for the others to come", .least = 1,
     .shown_by = BOTH_PROGRAMS},
    {FLAG(start_pserver, FLAG_SWITCH, "false"), "Also be a parameter server, with the flags of one"},
    {FLAG(nics, FLAG_TEXT, ""), "Interfaces or addresses to listen on, with commas; else all",
     .shown_by = PROGRAM_SERVER},
    {FLAG(consecutive_ports, FLAG_SWITCH, "true"), "If false, ports after the first are any free ones",
     .shown_by = PROGRAM_SERVER},
    {FLAG(log_period_server, FLAG_WHOLE, "500"), "Log the traffic every so many batches",
     .shown_by = PROGRAM_SERVER},
    {IGNORED(average_test_period, FLAG_WHOLE)},
    {IGNORED(beam_size, FLAG_WHOLE)},
    {IGNORED(comment, FLAG_TEXT)},
    {IGNORED(distribute_test, FLAG_SWITCH)},
    {IGNORED(loadsave_parameters_in_pserver, FLAG_SWITCH)},
    {IGNORED(log_clipping, FLAG_SWITCH)},
    {IGNORED(log_error_clipping, FLAG_SWITCH)},
    {IGNORED(parallel_nn, FLAG_SWITCH)},
    {IGNORED(pserver_num_threads, FLAG_WHOLE)},
    {IGNORED(rdma_tcp, FLAG_TEXT)},
    {IGNORED(show_layer_stat, FLAG_SWITCH)},
    {IGNORED(test_all_data_in_one_period, FLAG_SWITCH)},
    {IGNORED(use_old_updater, FLAG_SWITCH)},
};

static const Flag *find_flag(const char *name)
{
    for (size_t index = 0; index < G_N_ELEMENTS(table); index++) {
        if (g_str_equal(table[index].name, name))
            return &table[index];
    }
    return NULL;
}

static bool is_among(const char *word, const char *choices)
{
    g_autofree char *marked = g_strconcat("|", word, "|", NULL);
    return !strchr(word, '|') && strstr(choices, marked);
}

static bool parse_value(const Flag *flag, const char *text, void *place, GError **error)
{
    g_autofree char *lowered = g_ascii_strdown(text, -1);
    int64_t most = flag->most ? flag->most : INT32_MAX;
    char *end = NULL;
    switch (flag->type) {
    case FLAG_TEXT:
        *(const char **)place = *text ? text : NULL;
        return !flag->choices || is_among(text, flag->choices) ||
               error_set(error, ERROR_USAGE, "use %s", flag->help);
    case FLAG_SWITCH:
        *(bool *)place = is_among(lowered, "|true|1|yes|t|y|");
        return *(bool *)place || is_among(lowered, "|false|0|no|f|n|") ||
               error_set(error, ERROR_USAGE, "use true or false");
    case FLAG_WHOLE:
        return g_ascii_string_to_signed(text, 10, flag->least, most, place, NULL) ||
               error_set(error, ERROR_USAGE, "use a whole number from %" PRId64 " to %" PRId64, flag->least,
                         most);
    default:
        *(double *)place = g_ascii_strtod(text, &end);
        return (!*end && *(double *)place > 0 && isfinite(*(double *)place)) ||
               error_set(error, ERROR_USAGE, "use a number above 0");
    }
}

static bool set_flag(Flags *flags, const Flag *flag, const char *text, GError **error)
{
    max_align_t unused;
    if (parse_value(flag, text, flag->offset == UNUSED ? (void *)&unused : (char *)flags + flag->offset,
                    error))
        return true;
    g_autofree char *excerpt = text_excerpt(text);
    g_prefix_error(error, "--%s cannot be '%s'; ", flag->name, excerpt);
    return false;
}

static bool refuse_unknown(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(table) + 1] = {0};
    for (size_t index = 0; index < G_N_ELEMENTS(table); index++)
        names[index] = table[index].name;
    const char *nearest = text_nearest(name, names);
    g_autofree char *excerpt = text_excerpt(name);
    if (nearest)
        return error_set(error, ERROR_USAGE, "unknown flag --%s; did you mean --%s?", excerpt, nearest);
    return error_set(error, ERROR_USAGE, "unknown flag --%s", excerpt);
}

static const Flag *find_spelling(const char *name)
{
    if (g_str_equal(name, "trainer_config")) {
        LOG_WARNING("--trainer_config is taken as --trainer_count, which v1's tutorial meant by it");
        return find_flag("trainer_count");
    }
    return find_flag(g_str_equal(name, "h") ? "help" : name);
}

/* Leaves `*cursor` at the flag's last word. */
static bool parse_flag(Flags *flags, char ***cursor, GError **error)
{
    const char *word = **cursor;
    if (word[0] != '-') {
        g_autofree char *excerpt = text_excerpt(word);
        return error_set(error, ERROR_USAGE, "unexpected argument '%s'; flags are written as --config=FILE",
                         excerpt);
    }
    word += word[1] == '-' ? 2 : 1;
    g_autofree char *name = g_strdelimit(g_strndup(word, strcspn(word, "=")), "-", '_');
    const char *value = word[strlen(name)] ? word + strlen(name) + 1 : NULL;
    const Flag *flag = find_spelling(name);
    const Flag *negated = !value && g_str_has_prefix(name, "no") ? find_flag(name + strlen("no")) : NULL;
    flags->names_local |= g_str_equal(name, "local") || g_str_equal(name, "nolocal");
    if (!flag && negated && negated->type == FLAG_SWITCH)
        return set_flag(flags, negated, "false", error);
    if (!flag)
        return refuse_unknown(name, error);
    if (!value)
        value = flag->type == FLAG_SWITCH ? "true" : *++*cursor;
    return value ? set_flag(flags, flag, value, error)
                 : error_set(error, ERROR_USAGE, "--%s needs a value", name);
}

static bool check_support(const Flags *flags, GError **error)
{
    if (flags->prev_batch_state)
        return error_set(error, ERROR_USAGE,
                         "--prev_batch_state is not supported: every sequence starts afresh");
    if (flags->resume && !flags->save_dir)
        return error_set(error, ERROR_USAGE, "--resume needs a --save_dir");
    return flags->config || error_set(error, ERROR_USAGE, "name a config, as in --config=trainer_config.py");
}

static bool set_defaults(Flags *flags, GError **error)
{
    flags->trainer_id = flags->num_gradient_servers = flags->ports_num = flags->ports_num_for_sparse = -1;
    for (const Flag *flag = table; flag < table + G_N_ELEMENTS(table); flag++) {
        g_autofree char *name = g_ascii_strup(flag->name, -1);
        g_autofree char *variable = g_strconcat("STOKER_FLAG_", name, NULL);
        const char *text = g_getenv(variable) ? g_getenv(variable) : flag->standard;
        if (text && !set_flag(flags, flag, text, error)) {
            g_prefix_error(error, "%s: ", variable);
            return false;
        }
    }
    return true;
}

/* Only training uses servers, so a job's command may go on to test with the same flags. */
static bool is_local(const Flags *flags)
{
    bool implies_servers = !flags->names_local && (flags->pservers || flags->start_pserver);
    return (flags->local && !implies_servers) || !g_str_equal(flags->job, "train");
}

bool flags_parse(Program program, char **words, Flags *ret_flags, GError **error)
{
    Flags flags = {.words = words};
    if (!set_defaults(&flags, error))
        return false;
    for (; *words; words++) {
        if (!parse_flag(&flags, &words, error))
            return false;
    }
    flags.local = is_local(&flags);
    if (program == PROGRAM_TRAINER && !flags.help && !check_support(&flags, error))
        return false;
    *ret_flags = flags;
    return true;
}

static const struct {
    const char *introduction;
    const char *examples;
} helps[] = {
    [PROGRAM_TRAINER] =
        {"Usage: stoker train --config=FILE [FLAGS]\n\n"
         "Train or test a PaddlePaddle v1 model, here and now. `stoker run stoker train ...` makes it a job.",
         "  stoker train --config=trainer_config.py --num_passes=10 --save_dir=output --trainer_count=4\n"
         "  stoker train --config=trainer_config.py --job=test --init_model_path=output/pass-00009\n"
         "  stoker train --config=trainer_config.py --pservers=box1,box2 --port=5000 --split_train_list\n"},
    [PROGRAM_SERVER] = {"Usage: stoker pserver [FLAGS]\n\n"
                        "Hold and update parameters for one run of `stoker train --pservers=...`.",
                        "  stoker pserver --port=5000 --num_gradient_servers=4 --nics=eth0\n"},
};

void flags_print_help(Program program, FILE *stream)
{
    fprintf(stream, "%s\n\nFlags, with their defaults:\n", helps[program].introduction);
    for (const Flag *flag = table; flag < table + G_N_ELEMENTS(table); flag++) {
        g_autofree char *setting = g_strconcat(flag->name, "=", flag->standard, NULL);
        if (flag->help && (flag->shown_by ? flag->shown_by : PROGRAM_TRAINER) & program)
            fprintf(stream, "  --%-37s %s\n", setting, flag->help);
    }
    fprintf(stream, "\nExamples:\n%s", helps[program].examples);
}
