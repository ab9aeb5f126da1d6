#include "metrics/log_line.h"

#include <math.h>
#include <string.h>

#include "metrics/numbers.h"
#include "metrics/object_text.h"

enum {
    OBJECT_FAILURE_LIMIT = 4, /* each may cost a pass over the line */
    QUALIFIER_LIMIT = 2,      /* words */
};

typedef struct Word {
    const char *start;
    size_t length;
} Word;

typedef struct Scan {
    const char *line;
    Observation *observation;
    Word previous[QUALIFIER_LIMIT]; /* the words before the present one, the nearest first */
    Word split;                     /* the latest "train" or "val" that was part of a name */
    unsigned call_depth;            /* inside "Linear(...)" */
    unsigned object_failures;
    bool is_complaint; /* an exception or a warning */

    /* A "45/100" or "45it" with no name before it. */
    double count;
    double total;
    bool count_is_bracketed;
} Scan;

// clang-format off
static const bool word_bytes[256] = {
    ['a' ... 'z'] = true, ['A' ... 'Z'] = true, ['0' ... '9'] = true, [0x80 ... 0xff] = true,
    ['_'] = true, ['.'] = true, ['/'] = true, ['-'] = true, ['@'] = true,
};
// clang-format on

static bool is_word_byte(char byte)
{
    return word_bytes[(unsigned char)byte];
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static const char *skip_word(const char *text)
{
    while (is_word_byte(*text))
        text++;
    return text;
}

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (is_digit(text[count]))
        count++;
    return count;
}

static const char *skip_spaces(const char *text)
{
    while (*text == ' ')
        text++;
    return text;
}

static bool word_ends_with(Word word, const char *suffix)
{
    size_t length = strlen(suffix);
    return word.length > length && memcmp(word.start + word.length - length, suffix, length) == 0;
}

/* What follows a whole number, rather than the first part of a time, a date, an address or a version. */
static bool ends_number(const char *text)
{
    switch (*text) {
    case '\0':
    case ' ':
    case ',':
    case ';':
    case ')':
    case ']':
    case '}':
    case '|':
    case '(':
    case '[':
        return true;
    case '.':
    case ':':
        return !is_digit(text[1]) && (*text == ':' || !g_ascii_isalpha(text[1]));
    default:
        return false;
    }
}

static const char *skip_unit(const char *text)
{
    static const char *const units[] = {"ms", "us", "sec", "s", "it/s", "MiB", "GiB", "MB", "GB", "dB"};
    /* "45%|" is where a bar starts. */
    if (*text == '%')
        return text[1] == '|' ? text : text + 1;
    for (size_t index = 0; g_ascii_isalpha(*text) && index < G_N_ELEMENTS(units); index++) {
        if (g_str_has_prefix(text, units[index]))
            return text + strlen(units[index]);
    }
    return text;
}

/* Takes in the rest of "1,234,567". */
static inline const char *scan_thousands(const char *start, const char *end, double *value)
{
    if (*end != ',' || end - start > 3 || count_digits(start) != (size_t)(end - start))
        return end;
    for (; *end == ',' && count_digits(end + 1) == 3; end += 4) {
        double group = 0;
        const char *group_end = number_scan(end + 1, &group);
        *value = *value * 1000 + group;
        if (group_end != end + 4)
            return group_end;
    }
    return end;
}

/* "3" or "3/10". */
static const char *scan_count(const char *text, double *ret_count, double *ret_total)
{
    const char *end = is_digit(*text) ? number_scan(text, ret_count) : NULL;
    if (!end)
        return NULL;
    end = scan_thousands(text, end, ret_count);
    const char *slash = skip_spaces(end);
    const char *total = *slash == '/' ? skip_spaces(slash + 1) : slash;
    *ret_total = NAN;
    return *slash == '/' && is_digit(*total) ? scan_thousands(total, number_scan(total, ret_total), ret_total)
                                             : end;
}

static const char *read_position(Scan *scan, NameKind kind, const char *text)
{
    double count = 0;
    double total = 0;
    const char *start = *text == '[' || *text == '#' ? skip_spaces(text + 1) : text;
    const char *end = scan_count(start, &count, &total);
    if (!end || !ends_number(end))
        return NULL;
    observation_locate(scan->observation, kind, count, total);
    return end;
}

/* Such as OMP_NUM_THREADS. */
static bool is_variable(Word word)
{
    for (size_t index = 0; index < word.length; index++) {
        if (g_ascii_islower(word.start[index]))
            return false;
    }
    return memchr(word.start, '_', word.length) != NULL;
}

/* NAME_PLAIN unless `word` stands just before `next`. */
static NameKind kind_of_neighbour(Word word, Word next)
{
    bool is_adjacent = word.start && word.start + word.length + 1 == next.start && next.start[-1] == ' ';
    return is_adjacent ? name_kind(word.start, word.length) : NAME_PLAIN;
}

/* Extends `name` to the words before it that qualify it, as in "best val loss". */
static Word add_qualifiers(Scan *scan, Word name)
{
    for (size_t index = 0; index < QUALIFIER_LIMIT; index++) {
        Word before = scan->previous[index];
        NameKind kind = kind_of_neighbour(before, name);
        if (kind != NAME_SPLIT && kind != NAME_ADJECTIVE)
            break;
        if (kind == NAME_SPLIT)
            scan->split = before;
        name = (Word){before.start, before.length + 1 + name.length};
    }
    return name;
}

/* "Val Loss: 0.4 Acc: 0.9" has Val_Loss and Val_Acc. */
static void add_value(Scan *scan, Word name, NameKind kind, double value)
{
    Word whole = add_qualifiers(scan, name);
    bool is_qualified = whole.length > name.length;
    bool inherits =
        !is_qualified && scan->split.start && kind == NAME_QUALITY && !memchr(name.start, '_', name.length);
    if (!is_qualified && !inherits) {
        observation_add(scan->observation, name.start, name.length, value);
        return;
    }
    Word qualifier = inherits ? scan->split : (Word){whole.start, whole.length - name.length - 1};
    char joined[(QUALIFIER_LIMIT + 1) * (METRIC_NAME_LIMIT + 1)];
    for (size_t index = 0; index < qualifier.length; index++)
        joined[index] = (char)(qualifier.start[index] == ' ' ? '_' : qualifier.start[index]);
    joined[qualifier.length] = '_';
    memcpy(joined + qualifier.length + 1, name.start, name.length);
    observation_add(scan->observation, joined, qualifier.length + 1 + name.length, value);
}

/* The less that stands between a name and its number, the more they must look like a metric. */
static bool is_credible(const Scan *scan, Word name, NameKind kind, char separator, Word number)
{
    if (kind == NAME_QUALITY && separator != ' ')
        return true;
    if (scan->call_depth > 0 || is_variable(name))
        return false;
    bool is_tight_colon = separator == ':' && number.start == name.start + name.length + 1;
    if (separator != ' ' && !is_tight_colon)
        return true;
    bool is_whole = count_digits(number.start) >= number.length;
    return !is_whole && (is_tight_colon || kind == NAME_QUALITY || kind == NAME_RATE);
}

static const char *read_value(Scan *scan, Word name, NameKind kind, char separator, const char *text)
{
    double value = 0;
    const char *number_end = number_scan_wrapped(text, &value);
    if (!number_end)
        return NULL;
    number_end = scan_thousands(text, number_end, &value);
    const char *end = skip_unit(number_end);
    if (!ends_number(end) || name_kind_is_noise(kind, value) ||
        !is_credible(scan, name, kind, separator, (Word){text, (size_t)(number_end - text)}))
        return NULL;
    add_value(scan, name, kind, value);
    return end;
}

/* Cheap, so that prose is passed over quickly. */
static bool may_be_number(const char *text, char separator)
{
    if (is_digit(*text) || *text == '-' || *text == '.' || *text == '[' || *text == '#')
        return true;
    if (separator != ' ')
        return *text != '\0';
    return strncmp(text, "nan", 3) == 0 || strncmp(text, "NaN", 3) == 0 || strncmp(text, "inf", 3) == 0;
}

static bool is_complaint(Word word)
{
    return word_ends_with(word, "Error") || word_ends_with(word, "Warning") ||
           word_ends_with(word, "Exception");
}

/* Not in "--lr=0.1", "$N=1" or a URL's "?page=2". */
static bool may_be_name(const Scan *scan, Word word)
{
    char before = word.start > scan->line ? word.start[-1] : ' ';
    return before != '?' && before != '&' && before != '$' && before != '\\';
}

static const char *read_word(Scan *scan, const char *text)
{
    const char *end = skip_word(text);
    Word word = {text, (size_t)(end - text)};
    const char *value = skip_spaces(end);
    char separator = ' ';
    if (*value == '=' || *value == ':') {
        separator = *value;
        value = skip_spaces(value + 1);
    }
    const char *value_end = NULL;
    if (may_be_number(value, separator) && may_be_name(scan, word)) {
        NameKind kind = name_kind(word.start, word.length);
        value_end = name_kind_is_position(kind) ? read_position(scan, kind, value)
                                                : read_value(scan, word, kind, separator, value);
    }
    scan->is_complaint |= *end == ':' && is_complaint(word);
    scan->previous[1] = scan->previous[0];
    scan->previous[0] = word;
    if (value_end)
        return value_end;
    if (*end != '(')
        return end;
    scan->call_depth++;
    return end + 1;
}

static bool follows_bracket(const Scan *scan, const char *text)
{
    while (text > scan->line && text[-1] == ' ')
        text--;
    return text > scan->line && text[-1] == '[';
}

static const char *read_figure(Scan *scan, const char *text)
{
    const char *after = text + count_digits(text);
    double count = 0;
    double total = 0;
    const char *end = *after == '/' || *after == 'i' ? scan_count(text, &count, &total) : NULL;
    if (!end || !(isnan(total) ? g_str_has_prefix(end, "it [") : ends_number(end) && count <= total))
        return skip_word(after);
    scan->count = count;
    scan->total = total;
    scan->count_is_bracketed = follows_bracket(scan, text) && (*end == ']' || g_str_has_prefix(end, " ("));
    return skip_word(end);
}

static const char *read_object(Scan *scan, const char *text)
{
    const char *end =
        scan->object_failures < OBJECT_FAILURE_LIMIT ? object_text_read(text, true, scan->observation) : NULL;
    scan->object_failures += !end;
    return end ? end : text + 1;
}

static const char *read_token(Scan *scan, const char *text)
{
    if (is_digit(*text))
        return read_figure(scan, text);
    if (*text == '/' || *text == '-' || *text == '.' || *text == '@')
        return skip_word(text);
    if (is_word_byte(*text))
        return read_word(scan, text);
    if (*text == '{')
        return read_object(scan, text);
    if (scan->call_depth > 0 && *text == '(')
        scan->call_depth++;
    if (scan->call_depth > 0 && *text == ')')
        scan->call_depth--;
    return text + 1;
}

static bool has_bar(const char *line)
{
    static const char *const signs[] = {"%|", "it/s", "s/it", "s/step", "ETA:"};
    for (size_t index = 0; index < G_N_ELEMENTS(signs); index++) {
        if (strstr(line, signs[index]))
            return true;
    }
    return false;
}

static void settle_position(LogContext *context, const Scan *scan)
{
    Position *position = &scan->observation->position;
    position->is_bar = !isnan(scan->count) && scan->observation->count > 0 && has_bar(scan->line);
    if (isnan(position->step) && (position->is_bar || scan->count_is_bracketed)) {
        position->step = scan->count;
        position->total = scan->total;
    }
    if (!isnan(position->epoch)) {
        context->has_epoch = true;
        context->epoch = position->epoch;
    } else if (context->has_epoch && !isnan(position->step)) {
        position->epoch = context->epoch;
    }
}

/* PyTorch puts "[rank3]: " before each line of a traceback. */
static const char *skip_rank(const char *line)
{
    const char *end = *line == '[' && g_str_has_prefix(line, "[rank") ? strstr(line, "]: ") : NULL;
    return end ? end + strlen("]: ") : line;
}

void log_line_read(LogContext *context, const char *line, Observation *observation)
{
    line = skip_rank(line);
    /* A bar starts with a space too. */
    if (context->in_traceback && g_str_has_prefix(line, "  ") && !has_bar(line))
        return;
    if (*line == 's' && g_str_has_prefix(line, "stoker: "))
        return;
    Scan scan = {.line = line, .observation = observation, .count = NAN, .total = NAN};
    for (const char *text = skip_spaces(line); *text;)
        text = skip_spaces(read_token(&scan, text));
    context->in_traceback = scan.is_complaint || (*line == 'T' && g_str_has_prefix(line, "Traceback (")) ||
                            (*line == ' ' && g_str_has_prefix(line, "  File \""));
    if (context->in_traceback)
        observation_reset(observation);
    else
        settle_position(context, &scan);
}
