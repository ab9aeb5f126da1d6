#include "why/examination.h"

#include "spec/job_spec.h"
#include "why/outline.h"

enum {
    TIME_LIMIT = 10 * G_USEC_PER_SEC,
    EXIT_OF_AN_EXCEPTION = 1,
    SIGNAL_EXIT_BASE = 128,
    LAST_CLASSIC_SIGNAL = 31,

    /* How many lines may follow an error that was fatal. */
    LINES_AFTER_A_LINE = 1,
    LINES_AFTER_A_TRACEBACK = 4,
    /* Before an echo, the other processes were still running. */
    LINES_BEFORE_AN_ECHO = 60,
    PROGRESS_BEFORE_AN_ECHO = 8,
    LOOP_LENGTH = 3, /* so many lines that differ only in their numbers are progress */

    QUOTED_FRAME_LINES = 9,
    QUOTED_MESSAGE_LINES = 6,
    QUOTED_LAST_LINES = 10,
};

typedef struct Clue {
    const Entry *entry; /* NULL if the rule is about the signal alone */
    const Rule *rule;   /* NULL if there is no clue */
} Clue;

/* What the program printed after some point, up to its end or to an echo. */
typedef struct Sequel {
    size_t lines;
    size_t progress;
    bool has_recovered;
    bool leads_to_echo;
    bool may_be_uncaught; /* it ends with the status of an exception */
    GHashTable *shapes;   /* how many lines there are of each */
} Sequel;

/* One line */

static Meaning read_entry(const Rules *rules, const Entry *entry, const Rule **ret_rule)
{
    if (entry->part == PART_FRAME || !*entry->text || entry->is_overtaken ||
        (entry->exception && entry->exception->is_aside))
        return MEANING_NOISE;
    /* A warning is followed by the source code that gave it. */
    if (entry_is_indented(entry) && entry->before && entry->before->part != PART_EXCEPTION &&
        rules_mark(rules, MARKER_NOISE, entry->before->text))
        return MEANING_NOISE;
    if (entry->part != PART_EXCEPTION && rules_mark(rules, MARKER_ASIDE, entry->text))
        return MEANING_NOISE;
    if (entry->part == PART_EXCEPTION && !entry->has_stack && rules_mark(rules, MARKER_RECOVERY, entry->text))
        return MEANING_RECOVERY;
    g_autofree char *exception = entry->part == PART_EXCEPTION ? entry_exception_name(entry) : NULL;
    return rules_read(rules, entry->text, exception, ret_rule);
}

/* The line's letters alone, or NULL if it has no number. */
static char *find_shape(const char *text)
{
    if (!strpbrk(text, G_CSET_DIGITS))
        return NULL;
    GString *shape = g_string_new(NULL);
    for (; *text; text++) {
        if (g_ascii_isalpha(*text))
            g_string_append_c(shape, *text);
    }
    return g_string_free(shape, FALSE);
}

static bool is_in_loop(Sequel *sequel, const Entry *entry)
{
    char *shape = find_shape(entry->text);
    if (!shape)
        return false;
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(sequel->shapes, shape)) + 1;
    g_hash_table_insert(sequel->shapes, shape, GSIZE_TO_POINTER(count));
    return count >= LOOP_LENGTH;
}

static void add_to_sequel(Sequel *sequel, const Entry *entry, Meaning meaning)
{
    bool is_detail = entry_is_indented(entry) && !entry->line->is_overdrawn;
    if (meaning == MEANING_RECOVERY)
        sequel->has_recovered = true;
    else if (meaning == MEANING_PROGRESS ||
             (meaning == MEANING_NONE && !is_detail && is_in_loop(sequel, entry)))
        sequel->progress++;
    else if (meaning != MEANING_NOISE && !is_detail && entry->part != PART_MESSAGE)
        sequel->lines++;
}

/* The search */

/* A traceback with any other status than an exception's was caught, and the program chose to exit. */
static size_t count_lines_allowed(Clue clue, const Sequel *sequel)
{
    if (clue.rule->lines_after != SPEC_UNSET)
        return (size_t)clue.rule->lines_after;
    const Entry *exception = clue.entry->exception;
    bool is_traceback = exception && exception->has_stack;
    return (is_traceback && sequel->may_be_uncaught) || clue.rule->is_echo > 0 ? LINES_AFTER_A_TRACEBACK
                                                                               : LINES_AFTER_A_LINE;
}

static bool is_last_word_of_its_process(const Outline *outline, const Rules *rules, const Entry *entry)
{
    for (const Entry *later = entry + 1; later < outline->entries + outline->count; later++) {
        const Rule *rule = NULL;
        Meaning meaning =
            entries_share_prefix(entry, later) ? read_entry(rules, later, &rule) : MEANING_NOISE;
        if (meaning == MEANING_PROGRESS || meaning == MEANING_RECOVERY)
            return false;
    }
    return true;
}

static bool was_fatal(const Outline *outline, const Rules *rules, Clue clue, const Sequel *sequel)
{
    if (!sequel->leads_to_echo)
        return !sequel->has_recovered && sequel->progress == 0 &&
               sequel->lines <= count_lines_allowed(clue, sequel);
    if (entry_has_prefix(clue.entry) && clue.entry->exception)
        return is_last_word_of_its_process(outline, rules, clue.entry);
    return !sequel->has_recovered && sequel->progress <= PROGRESS_BEFORE_AN_ECHO &&
           sequel->lines <= LINES_BEFORE_AN_ECHO;
}

/* If nothing but echoes is found, the last one that has a finding stands. */
static Clue find_fatal_error(const Outline *outline, const Rules *rules, int64_t exit_code)
{
    g_autoptr(GHashTable) shapes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Sequel sequel = {.may_be_uncaught = exit_code == EXIT_OF_AN_EXCEPTION, .shapes = shapes};
    Clue echo = {0};
    for (size_t index = outline->count; index > 0; index--) {
        Clue clue = {.entry = &outline->entries[index - 1]};
        Meaning meaning = read_entry(rules, clue.entry, &clue.rule);
        if (meaning != MEANING_ERROR || !was_fatal(outline, rules, clue, &sequel)) {
            add_to_sequel(&sequel, clue.entry, meaning);
        } else if (clue.rule->is_echo > 0) {
            echo = echo.rule && echo.rule->finding ? echo : clue;
            sequel = (Sequel){.leads_to_echo = true, .shapes = shapes};
        } else {
            return clue;
        }
        if (!sequel.leads_to_echo && (sequel.has_recovered || sequel.progress > 0))
            break;
    }
    return echo;
}

static bool is_vague(const Rule *rule)
{
    return g_str_equal(rule->category, "code") || g_str_equal(rule->category, "unknown");
}

/* `raise ... from` names a cause. An exception that was merely being handled at the time is none. */
static Clue prefer_stated_cause(const Rules *rules, Clue clue)
{
    if (!clue.entry || !clue.entry->exception || !is_vague(clue.rule))
        return clue;
    for (Clue deeper = {.entry = clue.entry->exception}; (deeper.entry = deeper.entry->cause);) {
        if (read_entry(rules, deeper.entry, &deeper.rule) == MEANING_ERROR && !is_vague(deeper.rule))
            return deeper;
    }
    return clue;
}

/* The result */

static void quote_frames(const Entry *entry, GString *quotation)
{
    const Entry *frames[QUOTED_FRAME_LINES];
    size_t found = 0;
    for (; entry && entry->part == PART_FRAME && found < QUOTED_FRAME_LINES; entry = entry->before)
        frames[found++] = entry;
    while (found > 0)
        line_quote(frames[--found]->line, quotation);
}

static char *quote_error(const Outline *outline, const Rules *rules, const Entry *entry)
{
    GString *quotation = g_string_new(NULL);
    const Entry *first = entry->exception ? entry->exception : entry;
    if (first->has_stack)
        quote_frames(first->before, quotation);
    else if (entry_is_indented(first) && first->before)
        line_quote(first->before->line, quotation);
    line_quote(first->line, quotation);
    size_t room = QUOTED_MESSAGE_LINES;
    for (const Entry *later = first + 1; later < outline->entries + outline->count; later++) {
        const Rule *rule = NULL;
        if (later == entry) {
            line_quote(later->line, quotation);
        } else if (later->exception == first && room > 0 && read_entry(rules, later, &rule) == MEANING_NONE) {
            line_quote(later->line, quotation);
            room--;
        } else if (later > entry && later->exception == first) {
            break;
        }
    }
    return g_string_free(quotation, FALSE);
}

static void set_text(json_t *result, const char *key, char *text)
{
    if (text)
        json_object_set_new(result, key, json_from_bytes(text));
    g_free(text);
}

static void describe_clue(json_t *result, Clue clue)
{
    const Rule *rule = clue.rule;
    const Entry *exception = clue.entry ? clue.entry->exception : NULL;
    g_autofree char *frame = exception ? entry_exception_place(exception) : NULL;
    const char *place = frame ? frame : "the program";
    const char *line = clue.entry ? clue.entry->text : "";
    set_text(result, "category", g_strdup(rule->category));
    if (rule->finding || clue.entry)
        set_text(result, "finding", rule_fill(rule, rule->finding ? rule->finding : "{line}", line, place));
    if (rule->advice)
        set_text(result, "advice", rule_fill(rule, rule->advice, line, place));
}

json_t *examine_log(const GPtrArray *lines, const GPtrArray *site_books, int64_t exit_code)
{
    bool is_signal = exit_code > SIGNAL_EXIT_BASE && exit_code <= SIGNAL_EXIT_BASE + LAST_CLASSIC_SIGNAL;
    Rules rules = {site_books, is_signal ? exit_code - SIGNAL_EXIT_BASE : 0,
                   g_get_monotonic_time() + TIME_LIMIT};
    g_auto(Outline) outline = outline_make(lines, &rules);
    if (exit_code == EXIT_OF_AN_EXCEPTION)
        outline_allow_for_overtaking(&outline);
    Clue clue = prefer_stated_cause(&rules, find_fatal_error(&outline, &rules, exit_code));
    if (is_signal && (!clue.rule || g_str_equal(clue.rule->category, "unknown")) && rules_for_signal(&rules))
        clue = (Clue){.rule = rules_for_signal(&rules)};

    json_t *result = json_object();
    if (clue.rule)
        describe_clue(result, clue);
    bool shows_error = clue.entry && (clue.entry->exception || !g_str_equal(clue.rule->category, "unknown"));
    set_text(result, "evidence",
             shows_error ? quote_error(&outline, &rules, clue.entry)
                         : lines_quote_last(lines, -1, QUOTED_LAST_LINES));
    return result;
}
