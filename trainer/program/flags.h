/* v1's flags, in gflags' syntax: --name=value, --name value, and for a switch also --name and --noname.
 * A variable STOKER_FLAG_NAME replaces a default, which is how the launcher gives its flags. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

typedef enum Program {
    PROGRAM_TRAINER = 1,
    PROGRAM_SERVER = 2,
} Program;

/* Texts point into the argv, and an empty one is NULL. */
typedef struct Flags {
    char **words;
    bool help;
    const char *config;
    const char *config_args;
    const char *job;
    int64_t trainer_count;
    int64_t seed;

    int64_t num_passes;
    int64_t start_pass;
    const char *init_model_path;
    const char *load_missing_parameter_strategy;
    bool resume;
    const char *save_dir;
    int64_t saving_period;
    int64_t saving_period_by_batches;
    bool save_only_one;

    int64_t log_period;
    int64_t dot_period;
    int64_t show_parameter_stats_period;
    int64_t test_period;
    int64_t test_pass;
    const char *model_list;
    bool test_wait;
    const char *predict_output_dir;
    const char *feat_file;
    double checkgrad_eps;

    bool with_cost;
    bool use_gpu;
    int64_t gpu_id;
    bool prev_batch_state;

    bool local;
    bool names_local;
    const char *pservers;
    int64_t port;
    int64_t trainer_id; /* these four are -1 unless they are given */
    int64_t num_gradient_servers;
    int64_t ports_num;
    int64_t ports_num_for_sparse;
    bool split_train_list;
    int64_t peer_timeout;
    int64_t join_timeout;
    bool start_pserver;
    const char *nics;
    bool consecutive_ports;
    int64_t log_period_server;
} Flags;

/* As in v1, both programs accept all flags. */
bool flags_parse(Program program, char **words, Flags *ret_flags, GError **error);
void flags_print_help(Program program, FILE *stream);
