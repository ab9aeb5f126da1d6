#include "runner/watch/bad_loss.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    NAME_LIMIT = 48,
    GAP_LIMIT = 12,
    QUALIFIER_LIMIT = 2, /* words */
};

static bool has_at(Bytes text, size_t place, const char *word)
{
    size_t length = strlen(word);
    return place + length <= text.size && strncasecmp((const char *)text.data + place, word, length) == 0;
}

static bool is_in_name(uint8_t letter)
{
    return isalnum(letter) || letter == '_' || letter == '/';
}

/* Where the words begin that may qualify a name, as "best validation" does "loss". */
static size_t start_of_qualifiers(Bytes output, size_t start)
{
    size_t from = start;
    for (int words = 0; words < QUALIFIER_LIMIT && from > 1; words++) {
        if (output.data[from - 1] != ' ' || !isalpha(output.data[from - 2]))
            break;
        for (from--; from > 0 && isalpha(output.data[from - 1]) && start - from < NAME_LIMIT;)
            from--;
    }
    return from;
}

/* These begin as infinity, or are no loss at all. */
static bool may_be_infinite(Bytes output, size_t start, size_t end)
{
    static const char *const words[] = {"best", "min",  "max",    "lowest", "prev",
                                        "last", "scal", "thresh", "limit"};
    for (size_t place = start_of_qualifiers(output, start); place < end; place++) {
        if ((place > 0 && islower(output.data[place - 1])) || has_at(output, place, "minibatch") ||
            has_at(output, place, "mini_batch"))
            continue;
        for (size_t index = 0; index < sizeof words / sizeof *words; index++)
            if (has_at(output, place, words[index]))
                return true;
    }
    return false;
}

/* Words at a cut may have lost their qualifier. */
static size_t count_cut_words(Bytes output)
{
    size_t count = 0;
    while (count < output.size && (is_in_name(output.data[count]) || output.data[count] == ' '))
        count++;
    return count;
}

/* Returns where the value that follows a name ends if it is a bad one, else 0. */
static size_t end_of_bad_value(Bytes output, size_t name_end)
{
    static const char *const values[] = {"nan", "infinity", "inf"};
    size_t place = name_end;
    while (place < output.size && place - name_end < GAP_LIMIT && output.data[place] &&
           strchr(" \t:=\"'[+-", output.data[place]))
        place++;
    if (has_at(output, place, "tensor("))
        place += strlen("tensor(");
    for (size_t index = 0; index < sizeof values / sizeof *values; index++) {
        size_t end = place + strlen(values[index]);
        if (has_at(output, place, values[index]) && (end == output.size || !is_in_name(output.data[end])))
            return end;
    }
    return 0;
}

Bytes find_bad_loss(Bytes output, bool is_cut)
{
    for (size_t place = is_cut ? count_cut_words(output) : 0; place < output.size; place++) {
        if (tolower(output.data[place]) != 'l' || !has_at(output, place, "loss"))
            continue;
        size_t start = place;
        size_t name_end = place;
        while (start > 0 && place - start < NAME_LIMIT && is_in_name(output.data[start - 1]))
            start--;
        while (name_end < output.size && name_end - place < NAME_LIMIT && is_in_name(output.data[name_end]))
            name_end++;
        size_t end = end_of_bad_value(output, name_end);
        if (end == 0 || may_be_infinite(output, start, name_end))
            continue;
        start -= start > 0 && (output.data[start - 1] == '"' || output.data[start - 1] == '\'');
        return (Bytes){output.data + start, end - start};
    }
    return (Bytes){0};
}
