/* v1's flags, in gflags' syntax: --name=value, --name value, and for a switch also --name and --noname. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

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

    int64_t trainer_id;
    bool with_cost;
    bool use_gpu;
    int64_t gpu_id;
    bool local;
    const char *pservers;
    bool start_pserver;
    bool prev_batch_state;
} Flags;

bool flags_parse(char **words, Flags *ret_flags, GError **error);
void flags_print_help(FILE *stream);
