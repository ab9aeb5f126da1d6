#include "metrics/names.h"

#include <glib.h>
#include <string.h>

#define EARLIEST_DATE 1e9 /* seconds since 1970 */

enum {
    MEMO_SIZE = 128,
    MEMO_NAME_LIMIT = 30,
};

typedef enum Part {
    PART_WHOLE,
    PART_EXTENSION,
    PART_LAST, /* of those between punctuation */
    PART_ANY,
} Part;

typedef struct Rule {
    NameKind kind;
    Part part;
    const char *words; /* each between spaces */
} Rule;

typedef struct Memo {
    char name[MEMO_NAME_LIMIT];
    unsigned char length;
    unsigned char kind;
} Memo;

/* The first that fits holds. */
static const Rule rules[] = {
    {NAME_GLOBAL_STEP, PART_WHOLE, " global_step train/global_step trainer/global_step num_updates _step "},
    {NAME_STEP, PART_WHOLE, " step iter iteration itr it train_step train/step episode round "},
    {NAME_BATCH, PART_WHOLE, " batch batch_idx "},
    {NAME_EPOCH, PART_WHOLE, " epoch train/epoch "},
    {NAME_SPLIT, PART_WHOLE, " train training val valid validation test eval dev "},
    {NAME_ADJECTIVE, PART_WHOLE, " avg average mean best total learning grad "},
    {NAME_NOISE, PART_EXTENSION,
     " py pyc ipynb c cc cpp cu cuh h hpp go rs java js sh so txt log json yaml yml csv pt pth ckpt"
     " com org net io local "},
    {NAME_NOISE, PART_WHOLE,
     " v_num world_size line lineno code status signal date eta at on in of to is cuda device node host"
     " localhost worker process thread job task attempt info debug warning stoker "},
    {NAME_NOISE, PART_LAST,
     " pid ppid tid uid gid id port addr address ip rank errno exitcode returncode seed version timestamp "},
    {NAME_TIME, PART_LAST, " time ts t created "},
    {NAME_QUALITY, PART_ANY, " loss acc accuracy ppl perplexity reward auc f1 bleu mse mae rmse "},
    {NAME_RATE, PART_WHOLE, " lr learning_rate "},
};

static bool is_listed(const char *words, const char *word, size_t length)
{
    char spaced[METRIC_NAME_LIMIT + 3] = " ";
    for (size_t index = 0; index < length; index++)
        spaced[index + 1] = g_ascii_tolower(word[index]);
    spaced[length + 1] = ' ';
    return strstr(words, spaced) != NULL;
}

static bool rule_fits(const Rule *rule, const char *name, size_t length)
{
    if (rule->part == PART_WHOLE)
        return is_listed(rule->words, name, length);
    size_t end = length;
    for (;;) {
        size_t start = end;
        while (start > 0 && !strchr("_./-@ ", name[start - 1]))
            start--;
        if (rule->part == PART_EXTENSION && (start == 0 || name[start - 1] != '.'))
            return false;
        if (is_listed(rule->words, name + start, end - start))
            return true;
        if (rule->part != PART_ANY || start == 0)
            return false;
        end = start - 1;
    }
}

G_GNUC_NO_INLINE static NameKind apply_rules(const char *name, size_t length)
{
    for (const Rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        if (rule_fits(rule, name, length))
            return rule->kind;
    }
    return NAME_PLAIN;
}

/* For a few bytes, this is quicker than a call of memcmp(). */
static bool is_same(const char *one, const char *other, size_t length)
{
    size_t index = 0;
    while (index < length && one[index] == other[index])
        index++;
    return index == length;
}

NameKind name_kind(const char *name, size_t length)
{
    /* A log says the same few words over and over. A word may be in either of two neighbouring places. */
    static _Thread_local Memo memos[MEMO_SIZE + 1];
    if (length == 0 || length > METRIC_NAME_LIMIT)
        return NAME_NOISE;
    if (length > MEMO_NAME_LIMIT)
        return apply_rules(name, length);
    const unsigned char *bytes = (const unsigned char *)name;
    size_t hash = ((length * 33 + bytes[0]) * 33 + bytes[length / 2]) * 33 + bytes[length - 1];
    Memo *memo = &memos[hash % MEMO_SIZE];
    for (const Memo *known = memo; known <= memo + 1; known++) {
        if (known->length == length && is_same(known->name, name, length))
            return known->kind;
    }
    memo[1] = memo[0];
    *memo = (Memo){.length = (unsigned char)length, .kind = (unsigned char)apply_rules(name, length)};
    memcpy(memo->name, name, length);
    return memo->kind;
}

bool name_kind_is_position(NameKind kind)
{
    return kind >= NAME_EPOCH;
}

bool name_kind_is_noise(NameKind kind, double value)
{
    return kind == NAME_NOISE || (kind == NAME_TIME && value >= EARLIEST_DATE);
}
