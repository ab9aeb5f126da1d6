#include "engine/evaluators.h"

#include <string.h>

enum {
    AUC_BINS = 1 << 16,
};

/* The totals of a mean, and those of a class or of chunks. */
enum {
    SUM,
    WEIGHT,
    MEAN_TOTALS,
};

enum {
    HITS,
    CLAIMED,
    ACTUAL,
    MATCH_TOTALS,
};

/* An evaluator's inputs on the host. Arrays that its layers do not give are NULL. */
typedef struct Rows {
    const json_t *settings;
    int64_t count;
    int64_t width;
    Sequences sequences;
    float *numbers;
    int32_t *best; /* in place of the numbers: each row's column with the highest score */
    const int32_t *ids;
    float *label_numbers;
    const int32_t *labels;
    float *weights;
} Rows;

typedef struct Report {
    const Evaluator *evaluator;
    const double *totals;
    size_t total_count;
    GArray *figures;
} Report;

struct EvaluatorKind {
    const char *type;
    size_t totals;
    bool has_totals_for_each_class;
    /* Returns what is wrong with the rows, or NULL. */
    const char *(*add)(const Rows *rows, double *totals);
    void (*report)(const Report *report);
    bool goes_by_best; /* of several scores, if its labels are ids */
};

static void rows_clear(Rows *rows)
{
    g_free(rows->numbers);
    g_free(rows->best);
    g_free(rows->label_numbers);
    g_free(rows->weights);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

static double weight_of(const Rows *rows, int64_t row)
{
    return rows->weights ? rows->weights[row] : 1;
}

static double ratio(double part, double whole, double otherwise)
{
    return whole != 0 ? part / whole : otherwise;
}

static void add_figure(const Report *report, const char *suffix, double value)
{
    Figure figure = {g_strconcat(report->evaluator->name, suffix, NULL), value};
    g_array_append_val(report->figures, figure);
}

static void report_mean(const Report *report)
{
    add_figure(report, "", ratio(report->totals[SUM], report->totals[WEIGHT], 0));
}

static bool labels_are_below(const Rows *rows, int64_t limit)
{
    for (int64_t row = 0; rows->labels && row < rows->count; row++) {
        if (rows->labels[row] < 0 || rows->labels[row] >= limit)
            return false;
    }
    return rows->labels;
}

/* Of equal scores, the first ranks highest. */
static int64_t rank_of(const float *scores, int64_t count, int64_t chosen)
{
    int64_t rank = 0;
    for (int64_t index = 0; index < count; index++)
        rank += scores[index] > scores[chosen] || (scores[index] == scores[chosen] && index < chosen);
    return rank;
}

static double share_on_wrong_side(const Rows *rows, int64_t row)
{
    double threshold = description_number(rows->settings, "threshold");
    double wrong = 0;
    for (int64_t index = row * rows->width; index < (row + 1) * rows->width; index++) {
        bool is_labelled = rows->labels ? rows->labels[row] != 0 : rows->label_numbers[index] > 0.5;
        wrong += (rows->numbers[index] > threshold) != is_labelled;
    }
    return wrong / (double)rows->width;
}

static double error_of(const Rows *rows, int64_t row)
{
    if (rows->ids)
        return rows->ids[row] != rows->labels[row];
    if (rows->best)
        return rows->best[row] != rows->labels[row];
    if (rows->width == 1 || !rows->labels)
        return share_on_wrong_side(rows, row);
    int64_t rank = rank_of(rows->numbers + row * rows->width, rows->width, rows->labels[row]);
    return rank >= json_get_number(rows->settings, "top_k");
}

static const char *add_errors(const Rows *rows, double *totals)
{
    if (rows->ids ? !rows->labels : !rows->label_numbers && !labels_are_below(rows, MAX(rows->width, 2)))
        return "its labels must be ids below its input's size, or vectors of that size";
    for (int64_t row = 0; row < rows->count; row++) {
        totals[SUM] += weight_of(rows, row) * error_of(rows, row);
        totals[WEIGHT] += weight_of(rows, row);
    }
    return NULL;
}

static const char *add_sums(const Rows *rows, double *totals)
{
    for (int64_t row = 0; row < rows->count; row++) {
        double sum = rows->numbers ? 0 : rows->ids[row];
        for (int64_t column = 0; rows->numbers && column < rows->width; column++)
            sum += rows->numbers[row * rows->width + column];
        totals[SUM] += weight_of(rows, row) * sum;
        totals[WEIGHT] += weight_of(rows, row);
    }
    return NULL;
}

/* The totals are the negatives and the positives in each bin of the last column. */
static const char *add_ranks(const Rows *rows, double *totals)
{
    if (!rows->numbers || !(labels_are_below(rows, 2) || (rows->label_numbers && rows->width == 1)))
        return "it needs probabilities, and labels that are 0 or 1";
    for (int64_t row = 0; row < rows->count; row++) {
        float score = rows->numbers[(row + 1) * rows->width - 1];
        bool is_positive = rows->labels ? rows->labels[row] : rows->label_numbers[row] > 0.5;
        if (!(score >= 0 && score <= 1))
            return "its input must be within 0..1; end it in a softmax or a sigmoid";
        totals[2 * (int64_t)(score * (AUC_BINS - 1)) + is_positive] += weight_of(rows, row);
    }
    return NULL;
}

static void report_area(const Report *report)
{
    double negatives = 0;
    double positives = 0;
    double area = 0;
    for (const double *bin = report->totals; bin < report->totals + report->total_count; bin += 2) {
        area += bin[1] * (negatives + bin[0] / 2);
        negatives += bin[0];
        positives += bin[1];
    }
    add_figure(report, "", ratio(area, negatives * positives, 0));
}

static int64_t claimed_class(const Rows *rows, int64_t row)
{
    if (rows->best)
        return rows->best[row];
    const float *scores = rows->numbers + row * rows->width;
    int64_t claimed = rows->width == 1 && scores[0] > 0.5;
    for (int64_t column = 1; column < rows->width; column++)
        claimed = scores[column] > scores[claimed] ? column : claimed;
    return claimed;
}

static const char *add_matches(const Rows *rows, double *totals)
{
    if (!(rows->numbers || rows->best) || !labels_are_below(rows, MAX(rows->width, 2)))
        return "it needs a score for each class, and labels that are ids below that count";
    for (int64_t row = 0; row < rows->count; row++) {
        int64_t claimed = claimed_class(rows, row);
        totals[claimed * MATCH_TOTALS + HITS] += claimed == rows->labels[row] ? weight_of(rows, row) : 0;
        totals[claimed * MATCH_TOTALS + CLAIMED] += weight_of(rows, row);
        totals[rows->labels[row] * MATCH_TOTALS + ACTUAL] += weight_of(rows, row);
    }
    return NULL;
}

static void report_f1(const Report *report, double precision, double recall)
{
    add_figure(report, "", ratio(2 * precision * recall, precision + recall, 0));
    add_figure(report, ".precision", precision);
    add_figure(report, ".recall", recall);
}

/* Of the positive class, or the mean over all. */
static void report_classes(const Report *report)
{
    const json_t *positive = json_object_get(report->evaluator->description, "positive_label");
    size_t first = positive ? json_integer_value(positive) : 0;
    size_t count = positive ? 1 : report->total_count / MATCH_TOTALS;
    double precision = 0;
    double recall = 0;
    for (size_t index = first; index < first + count; index++) {
        const double *totals = report->totals + index * MATCH_TOTALS;
        precision += ratio(totals[HITS], totals[CLAIMED], 1) / (double)count;
        recall += ratio(totals[HITS], totals[ACTUAL], 1) / (double)count;
    }
    report_f1(report, precision, recall);
}

/* An id is type * (the count of letters) + letter, and an id past the last type is outside all chunks. */
typedef struct Scheme {
    const char *letters; /* of B, I, E and S */
    int32_t letter_count;
    int32_t types;
} Scheme;

static bool is_in_chunk(Scheme scheme, int32_t id)
{
    return id >= 0 && id / scheme.letter_count < scheme.types;
}

static bool continues_chunk(Scheme scheme, int32_t previous, int32_t id)
{
    return is_in_chunk(scheme, previous) && is_in_chunk(scheme, id) &&
           previous / scheme.letter_count == id / scheme.letter_count &&
           strchr("BI", scheme.letters[previous % scheme.letter_count]) &&
           strchr("IE", scheme.letters[id % scheme.letter_count]);
}

/* The row after a chunk that starts at this one, or 0 if none does. */
static int32_t chunk_end(Scheme scheme, const int32_t *ids, const int32_t *bounds, int32_t row)
{
    if (!is_in_chunk(scheme, ids[row]) ||
        (row > bounds[0] && continues_chunk(scheme, ids[row - 1], ids[row])))
        return 0;
    int32_t end = row + 1;
    while (end < bounds[1] && continues_chunk(scheme, ids[end - 1], ids[end]))
        end++;
    return end;
}

static const char *add_chunks(const Rows *rows, double *totals)
{
    if (!rows->ids || !rows->labels || !rows->sequences.starts)
        return "its input and its label must be sequences of ids, as from crf_decoding_layer";
    const char *letters = json_get_text(rows->settings, "letters");
    Scheme scheme = {letters, (int32_t)strlen(letters), (int32_t)json_get_number(rows->settings, "types")};
    for (int64_t sequence = 0; sequence < rows->sequences.count; sequence++) {
        const int32_t *bounds = rows->sequences.starts + sequence;
        for (int32_t row = bounds[0]; row < bounds[1]; row++) {
            int32_t claimed = chunk_end(scheme, rows->ids, bounds, row);
            int32_t actual = chunk_end(scheme, rows->labels, bounds, row);
            bool same_type = rows->ids[row] / scheme.letter_count == rows->labels[row] / scheme.letter_count;
            totals[HITS] += claimed && claimed == actual && same_type;
            totals[CLAIMED] += claimed != 0;
            totals[ACTUAL] += actual != 0;
        }
    }
    return NULL;
}

static void report_chunks(const Report *report)
{
    const double *totals = report->totals;
    report_f1(report, ratio(totals[HITS], totals[CLAIMED], 0), ratio(totals[HITS], totals[ACTUAL], 0));
}

static const EvaluatorKind kinds[] = {
    {"classification_error", MEAN_TOTALS, false, add_errors, report_mean, true},
    {"sum", MEAN_TOTALS, false, add_sums, report_mean, false},
    {"auc", 2 * AUC_BINS, false, add_ranks, report_area, false},
    {"precision_recall", MATCH_TOTALS, true, add_matches, report_classes, true},
    {"chunk", MATCH_TOTALS, false, add_chunks, report_chunks, false},
};

const EvaluatorKind *evaluator_kind_find(const char *type)
{
    for (size_t index = 0; index < G_N_ELEMENTS(kinds); index++) {
        if (g_strcmp0(kinds[index].type, type) == 0)
            return &kinds[index];
    }
    return NULL;
}

size_t evaluator_total_count(const Model *model, const Evaluator *evaluator)
{
    int64_t classes = MAX(model->layers.items[evaluator->input].size, 2);
    return evaluator->kind->totals * (evaluator->kind->has_totals_for_each_class ? classes : 1);
}

static const Value *value_at(const Network *network, size_t layer)
{
    return layer == NO_LAYER ? NULL : &network->values[layer];
}

/* Where that is enough, the scores stay on the device. Otherwise it returns NULL. */
static int32_t *find_best(const Evaluator *evaluator, Device *device, const Value *input, const Value *label)
{
    if (!evaluator->kind->goes_by_best || json_get_number(evaluator->description, "top_k") > 1 ||
        !(input->forms & FORM_NUMBERS) || input->width == 1 || !label || !(label->forms & FORM_IDS))
        return NULL;
    int32_t *best = g_new(int32_t, input->rows);
    RUN(device, largest_columns, best, input->numbers);
    return best;
}

static const char *read_and_add(const Evaluator *evaluator, Network *network, double *totals)
{
    const Value *input = value_at(network, evaluator->input);
    const Value *label = value_at(network, evaluator->label);
    const Value *weight = value_at(network, evaluator->weight);
    g_assert(input);
    if ((label && label->rows != input->rows) || (weight && weight->rows != input->rows))
        return "its inputs have different numbers of rows; a sequence has one for each step";
    bool label_is_vector = label && !(label->forms & FORM_IDS) && label->width == input->width;
    int32_t *best = find_best(evaluator, network->device, input, label);
    g_auto(Rows) rows = {
        .settings = evaluator->description,
        .count = input->rows,
        .width = input->width,
        .sequences = input->sequences,
        .numbers = input->forms == FORM_IDS || best ? NULL : value_read(network->device, input, input->width),
        .best = best,
        .ids = input->forms & FORM_IDS ? input->ids : NULL,
        .label_numbers = label_is_vector ? value_read(network->device, label, label->width) : NULL,
        .labels = label && label->forms & FORM_IDS ? label->ids : NULL,
        .weights = weight ? value_read(network->device, weight, 1) : NULL,
    };
    return rows.count ? evaluator->kind->add(&rows, totals) : NULL;
}

bool evaluator_add(const Evaluator *evaluator, Network *network, double *totals, GError **error)
{
    const char *problem = read_and_add(evaluator, network, totals);
    return !problem || error_set(error, ERROR_INVALID, "%s: evaluator '%s': %s", evaluator->place,
                                 evaluator->name, problem);
}

void evaluator_figures(const Model *model, const Evaluator *evaluator, const double *totals, GArray *figures)
{
    evaluator->kind->report(&(Report){evaluator, totals, evaluator_total_count(model, evaluator), figures});
}
