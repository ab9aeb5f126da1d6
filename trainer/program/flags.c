#include "program/flags.h"

#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "base/text.h"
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
    int64_t most; /* 0 stands for INT32_MAX */
} Flag;

#define FLAG(member, kind, value) \
    .name = #member, .offset = offsetof(Flags, member), .type = kind, .standard = value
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
    {FLAG(trainer_id, FLAG_WHOLE, "0")},
    {FLAG(with_cost, FLAG_SWITCH, "true")},
    {FLAG(local, FLAG_SWITCH, "true")},
    {FLAG(pservers, FLAG_TEXT, "")},
    {FLAG(start_pserver, FLAG_SWITCH, "false")},
    {FLAG(prev_batch_state, FLAG_SWITCH, "false")},
    {IGNORED(average_test_period, FLAG_WHOLE)},
    {IGNORED(beam_size, FLAG_WHOLE)},
    {IGNORED(comment, FLAG_TEXT)},
    {IGNORED(distribute_test, FLAG_SWITCH)},
    {IGNORED(loadsave_parameters_in_pserver, FLAG_SWITCH)},
    {IGNORED(log_clipping, FLAG_SWITCH)},
    {IGNORED(log_error_clipping, FLAG_SWITCH)},
    {IGNORED(log_period_server, FLAG_WHOLE)},
    {IGNORED(nics, FLAG_TEXT)},
    {IGNORED(num_gradient_servers, FLAG_WHOLE)},
    {IGNORED(parallel_nn, FLAG_SWITCH)},
    {IGNORED(port, FLAG_WHOLE)},
    {IGNORED(ports_num, FLAG_WHOLE)},
    {IGNORED(ports_num_for_sparse, FLAG_WHOLE)},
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
    if (!flags->local || flags->pservers || flags->start_pserver)
        return error_set(error, ERROR_USAGE,
                         "this trainer has no parameter servers; leave out --local=false, --pservers and "
                         "--start_pserver");
    if (flags->prev_batch_state)
        return error_set(error, ERROR_USAGE,
                         "--prev_batch_state is not supported: every sequence starts afresh");
    if (flags->resume && !flags->save_dir)
        return error_set(error, ERROR_USAGE, "--resume needs a --save_dir");
    return flags->config || error_set(error, ERROR_USAGE, "name a config, as in --config=trainer_config.py");
}

bool flags_parse(char **words, Flags *ret_flags, GError **error)
{
    Flags flags = {.words = words};
    for (size_t index = 0; index < G_N_ELEMENTS(table); index++) {
        if (table[index].standard)
            (void)set_flag(&flags, &table[index], table[index].standard, NULL);
    }
    for (; *words; words++) {
        if (!parse_flag(&flags, &words, error))
            return false;
    }
    if (!flags.help && !check_support(&flags, error))
        return false;
    *ret_flags = flags;
    return true;
}

void flags_print_help(FILE *stream)
{
    fputs(
        "Usage: stoker train --config=FILE [FLAGS]\n\n"
        "Train or test a PaddlePaddle v1 model, here and now. `stoker run stoker train ...` makes it a job.\n\n"
        "Flags, with their defaults:\n",
        stream);
    for (const Flag *flag = table; flag < table + G_N_ELEMENTS(table); flag++) {
        g_autofree char *setting = g_strconcat(flag->name, "=", flag->standard, NULL);
        if (flag->help)
            fprintf(stream, "  --%-37s %s\n", setting, flag->help);
    }
    fputs("\nExamples:\n"
          "  stoker train --config=trainer_config.py --num_passes=10 --save_dir=output --trainer_count=4\n"
          "  stoker train --config=trainer_config.py --job=test --init_model_path=output/pass-00009\n",
          stream);
}
