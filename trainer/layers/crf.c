/* Linear-chain conditional random fields. Their steps are tiny and depend on one another, so they run on the
 * host. The weight's first row scores the first tag, its second the last tag, and the rest each pair. */
#include <math.h>

#include "layers/costs.h"

enum {
    FIRST_ROW,
    LAST_ROW,
    PAIR_ROWS,
};

/* One sequence. */
typedef struct Chain {
    int64_t tags;
    int64_t length;
    const float *weight;
    const double *pair_factors; /* e to the score of each pair, over that of the best */
    const float *scores;
    const int32_t *labels;
} Chain;

typedef struct Chains {
    const Value *input;
    float *weight;
    double *pair_factors;
    double best_pair;
    float *scores;
    const int32_t *labels;
} Chains;

static void chains_clear(Chains *chains)
{
    g_free(chains->weight);
    g_free(chains->pair_factors);
    g_free(chains->scores);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chains, chains_clear)

static Chains chains_read(Frame *frame, const Layer *layer)
{
    const Value *input = frame_input(frame, layer, 0);
    int64_t pairs = input->width * input->width;
    Chains chains = {
        .input = input,
        .weight = device_read(frame->device, frame_weight(frame, layer->weights[0])),
        .pair_factors = g_new(double, pairs),
        .best_pair = -INFINITY,
        .scores = device_read(frame->device, input->numbers),
        .labels = layer->inputs.count > 1 ? frame_input(frame, layer, 1)->ids : NULL,
    };
    const float *pair_scores = chains.weight + PAIR_ROWS * input->width;
    for (int64_t pair = 0; pair < pairs; pair++)
        chains.best_pair = MAX(chains.best_pair, pair_scores[pair]);
    for (int64_t pair = 0; pair < pairs; pair++)
        chains.pair_factors[pair] = exp(pair_scores[pair] - chains.best_pair);
    return chains;
}

static Chain chain_at(const Chains *chains, int64_t sequence)
{
    const int32_t *bounds = chains->input->sequences.starts + sequence;
    int64_t tags = chains->input->width;
    return (Chain){tags,
                   bounds[1] - bounds[0],
                   chains->weight,
                   chains->pair_factors,
                   chains->scores + bounds[0] * tags,
                   chains->labels ? chains->labels + bounds[0] : NULL};
}

/* Zeros, one for each tag at each time. */
static double *table_new(Chain chain)
{
    int64_t count = chain.length * chain.tags;
    return g_new0(double, count);
}

/* With the scores of being first and last. */
static double tag_score(Chain chain, int64_t time, int64_t tag)
{
    double score = chain.scores[time * chain.tags + tag];
    score += time == 0 ? chain.weight[FIRST_ROW * chain.tags + tag] : 0;
    return score + (time == chain.length - 1 ? chain.weight[LAST_ROW * chain.tags + tag] : 0);
}

static int64_t pair_index(Chain chain, int64_t from, int64_t to)
{
    return (PAIR_ROWS + from) * chain.tags + to;
}

/* The sums over all paths, each scaled to stay in range. */
typedef struct Lattice {
    double *factors; /* e to each tag's score, scaled so that the paths up to each time sum to 1 */
    double *paths;   /* that end in each tag at each time */
    double log_sum;  /* of all paths, but for the best pair's score at each step */
} Lattice;

static void lattice_clear(Lattice *lattice)
{
    g_free(lattice->factors);
    g_free(lattice->paths);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lattice, lattice_clear)

static void lattice_extend(Lattice *lattice, Chain chain, int64_t time)
{
    double *factors = lattice->factors + time * chain.tags;
    double *paths = lattice->paths + time * chain.tags;
    double best = -INFINITY;
    double sum = 0;
    for (int64_t tag = 0; tag < chain.tags; tag++)
        best = MAX(best, tag_score(chain, time, tag));
    for (int64_t tag = 0; tag < chain.tags; tag++) {
        double arriving = time == 0;
        for (int64_t from = 0; time > 0 && from < chain.tags; from++)
            arriving += paths[from - chain.tags] * chain.pair_factors[from * chain.tags + tag];
        factors[tag] = exp(tag_score(chain, time, tag) - best);
        paths[tag] = arriving * factors[tag];
        sum += paths[tag];
    }
    for (int64_t tag = 0; tag < chain.tags; tag++) {
        factors[tag] /= sum;
        paths[tag] /= sum;
    }
    lattice->log_sum += best + log(sum);
}

static Lattice lattice_find(Chain chain)
{
    Lattice lattice = {table_new(chain), table_new(chain), 0};
    for (int64_t time = 0; time < chain.length; time++)
        lattice_extend(&lattice, chain, time);
    return lattice;
}

static float chain_cost(Chain chain, double best_pair)
{
    g_assert(chain.labels || chain.length == 0);
    g_auto(Lattice) lattice = lattice_find(chain);
    double cost = lattice.log_sum;
    for (int64_t time = 0; time < chain.length; time++) {
        cost -= tag_score(chain, time, chain.labels[time]);
        if (time > 0)
            cost += best_pair - chain.weight[pair_index(chain, chain.labels[time - 1], chain.labels[time])];
    }
    return (float)cost;
}

/* Each slope is the chance of a tag or pair over all paths, less 1 if it is the labelled one. */
static void chain_backward(Chain chain, float factor, float *score_gradient, float *weight_gradient)
{
    g_assert(chain.labels || chain.length == 0);
    g_auto(Lattice) lattice = lattice_find(chain);
    g_autofree double *onward = table_new(chain);
    for (int64_t time = chain.length; time-- > 0;) {
        for (int64_t tag = 0; tag < chain.tags; tag++) {
            int64_t here = time * chain.tags + tag;
            onward[here] = time == chain.length - 1;
            for (int64_t to = 0; time + 1 < chain.length && to < chain.tags; to++) {
                int64_t next = (time + 1) * chain.tags + to;
                double share =
                    chain.pair_factors[tag * chain.tags + to] * lattice.factors[next] * onward[next];
                bool is_labelled = chain.labels[time] == tag && chain.labels[time + 1] == to;
                onward[here] += share;
                weight_gradient[pair_index(chain, tag, to)] +=
                    factor * (lattice.paths[here] * share - is_labelled);
            }
            float slope = factor * (lattice.paths[here] * onward[here] - (chain.labels[time] == tag));
            score_gradient[here] = slope;
            weight_gradient[FIRST_ROW * chain.tags + tag] += time == 0 ? slope : 0;
            weight_gradient[LAST_ROW * chain.tags + tag] += time == chain.length - 1 ? slope : 0;
        }
    }
}

static bool crf_forward(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    g_auto(Chains) chains = chains_read(frame, layer);
    if (!layer_check_ids(layer, frame_input(frame, layer, 1), chains.input->width, "tags", error))
        return false;
    output->rows = output->sequences.count;
    output->sequences = (Sequences){0};
    float *costs = SCRAP(frame, float, output->rows);
    for (int64_t sequence = 0; sequence < output->rows; sequence++)
        costs[sequence] = chain_cost(chain_at(&chains, sequence), chains.best_pair);
    RUN(frame->device, upload, frame_make_numbers(frame, output), costs);
    return cost_weigh(frame, layer, output, error);
}

static void crf_backward(Frame *frame, const Layer *layer, Value *output)
{
    g_auto(Chains) chains = chains_read(frame, layer);
    Value *input = frame_input(frame, layer, 0);
    cost_weigh_backward(frame, layer, output);
    g_autofree float *factors = device_read(frame->device, output->gradient);
    float *score_gradient = SCRAP(frame, float, matrix_count(input->numbers));
    float *weight_gradient = SCRAP(frame, float, parameter_size(layer->weights[0]));
    for (int64_t sequence = 0; sequence < output->rows; sequence++)
        chain_backward(chain_at(&chains, sequence), factors[sequence],
                       score_gradient + input->sequences.starts[sequence] * input->width, weight_gradient);
    if (input->needs_gradient)
        device_add_from_host(frame->device, value_gradient(frame->device, input), score_gradient);
    if (!layer->weights[0]->is_static)
        device_add_from_host(frame->device, frame_weight_gradient(frame, layer->weights[0]), weight_gradient);
}

/* The best tag before `to`, or with a `to` of -1 the best one to end in. */
static int32_t best_tag(Chain chain, const double *paths, int64_t to, double *ret_score)
{
    int32_t best = 0;
    for (int32_t tag = 0; tag < chain.tags; tag++) {
        double score = paths[tag] + (to < 0 ? 0 : chain.weight[pair_index(chain, tag, to)]);
        if (tag == 0 || score > *ret_score) {
            best = tag;
            *ret_score = score;
        }
    }
    return best;
}

/* Viterbi's algorithm. */
static void chain_decode(Chain chain, int32_t *ret_tags)
{
    g_autofree double *paths = table_new(chain);
    double score = 0;
    for (int64_t time = 0; time < chain.length; time++) {
        for (int64_t tag = 0; tag < chain.tags; tag++) {
            if (time > 0)
                best_tag(chain, paths + (time - 1) * chain.tags, tag, &score);
            paths[time * chain.tags + tag] = score + tag_score(chain, time, tag);
        }
    }
    for (int64_t time = chain.length; time-- > 0;) {
        int64_t next = time + 1 < chain.length ? ret_tags[time + 1] : -1;
        ret_tags[time] = best_tag(chain, paths + time * chain.tags, next, &score);
    }
}

/* With a label, the output also has a number for each row: 1 where the tag is wrong. */
static bool decoding_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    g_auto(Chains) chains = chains_read(frame, layer);
    int32_t *tags = SCRAP(frame, int32_t, output->rows);
    for (int64_t sequence = 0; sequence < output->sequences.count; sequence++)
        chain_decode(chain_at(&chains, sequence), tags + output->sequences.starts[sequence]);
    output->forms = FORM_IDS;
    output->ids = tags;
    output->needs_gradient = false;
    if (chains.labels) {
        float *errors = SCRAP(frame, float, output->rows);
        for (int64_t row = 0; row < output->rows; row++)
            errors[row] = tags[row] != chains.labels[row];
        RUN(frame->device, upload, frame_make_numbers(frame, output), errors);
    }
    return true;
}

const LayerKind crf_kinds[] = {
    {"crf",
     {NEED_NUMBERS | NEED_SEQUENCE, NEED_IDS, NEED_COST_WEIGHT},
     .forward = crf_forward,
     .backward = crf_backward},
    {"crf_decoding", {NEED_NUMBERS | NEED_SEQUENCE, NEED_IDS}, .forward = decoding_forward},
    {0},
};
