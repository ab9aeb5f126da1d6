#include "why/rules.h"

#include <signal.h>

#include "base/embedded.h"
#include "base/text.h"
#include "spec/job_spec.h"

enum {
    FILLING_LIMIT = 200, /* characters */
};

/* Read at the first failure, so that a server which sees none pays nothing. */
static void *read_own_book(void *unused G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    const EmbeddedFile *file = rule_files;
    g_autoptr(Document) document = document_from_text(file->text, strlen(file->text), file->name, &error);
    RuleBook *book = document ? rule_book_read(document, &error) : NULL;
    g_assert_no_error(error);
    return book;
}

/* NULL after the last. */
static const RuleBook *book_at(const Rules *rules, size_t index)
{
    static GOnce own_book = G_ONCE_INIT;
    size_t site_count = rules->site_books ? rules->site_books->len : 0;
    if (index < site_count)
        return rules->site_books->pdata[index];
    return index == site_count ? g_once(&own_book, read_own_book, NULL) : NULL;
}

#define FOREACH_BOOK(book, rules) \
    for (size_t book##_index = 0; ((book) = book_at(rules, book##_index)); book##_index++)

static bool has_time(const Rules *rules)
{
    return g_get_monotonic_time() < rules->deadline;
}

static bool book_marks(const Rules *rules, const RuleBook *book, Marker marker, const char *line)
{
    const GPtrArray *patterns = book->markers[marker];
    for (size_t index = 0; patterns && index < patterns->len && has_time(rules); index++) {
        if (pattern_matches(patterns->pdata[index], line))
            return true;
    }
    return false;
}

bool rules_mark(const Rules *rules, Marker marker, const char *line)
{
    const RuleBook *book;
    FOREACH_BOOK(book, rules)
    {
        if (book_marks(rules, book, marker, line))
            return true;
    }
    return false;
}

size_t rules_prefix_length(const Rules *rules, const char *line)
{
    size_t length = 0;
    const RuleBook *book;
    FOREACH_BOOK(book, rules)
    {
        const GPtrArray *patterns = book->markers[MARKER_PREFIX];
        for (size_t index = 0; patterns && index < patterns->len && has_time(rules); index++)
            length += pattern_match_start(patterns->pdata[index], line + length);
    }
    return length;
}

/* A process aborts of its own accord, after saying why. Any other signal cut it off, whatever it had printed.
 */
static bool suits_signal(const Rule *rule, int64_t signal)
{
    return rule->signal == SPEC_UNSET ? signal == 0 || signal == SIGABRT : rule->signal == signal;
}

static bool applies(const Rule *rule, const char *line, const char *exception)
{
    if (rule->exception && (!exception || !pattern_matches(rule->exception, exception)))
        return false;
    return rule->match ? pattern_matches(rule->match, line) : rule->exception != NULL;
}

static const Rule *find_rule(const Rules *rules, const RuleBook *book, const char *line,
                             const char *exception)
{
    for (size_t index = 0; book->rules && index < book->rules->len && has_time(rules); index++) {
        const Rule *rule = book->rules->pdata[index];
        if (suits_signal(rule, rules->signal) && applies(rule, line, exception))
            return rule;
    }
    return NULL;
}

Meaning rules_read(const Rules *rules, const char *line, const char *exception, const Rule **ret_rule)
{
    const RuleBook *book;
    FOREACH_BOOK(book, rules)
    {
        if (!exception && book_marks(rules, book, MARKER_NOISE, line))
            return MEANING_NOISE;
        if (!exception && book_marks(rules, book, MARKER_RECOVERY, line))
            return MEANING_RECOVERY;
        const Rule *rule = find_rule(rules, book, line, exception);
        if (rule) {
            *ret_rule = rule;
            return MEANING_ERROR;
        }
        if (book_marks(rules, book, MARKER_PROGRESS, line))
            return MEANING_PROGRESS;
    }
    return MEANING_NONE;
}

const Rule *rules_for_signal(const Rules *rules)
{
    const RuleBook *book;
    FOREACH_BOOK(book, rules)
    {
        for (size_t index = 0; book->rules && index < book->rules->len; index++) {
            const Rule *rule = book->rules->pdata[index];
            if (rule->signal == rules->signal && !rule->match && !rule->exception)
                return rule;
        }
    }
    return NULL;
}

static char *find_filling(const Rule *rule, const char *name, const char *line, const char *place)
{
    if (rule->match && pattern_has_group(rule->match, name))
        return pattern_capture(rule->match, line, name);
    return g_strstrip(g_strdup(g_str_equal(name, "line") ? line : place));
}

char *rule_fill(const Rule *rule, const char *template, const char *line, const char *place)
{
    GString *text = g_string_new(NULL);
    size_t length = 0;
    for (const char *blank; (blank = template_next_blank(template, &length)); template = blank + length) {
        g_autofree char *name = g_strndup(blank + 1, length - 2);
        g_autofree char *filling = find_filling(rule, name, line, place);
        g_autofree char *shown = text_shorten(filling ? filling : "", FILLING_LIMIT);
        g_string_append_len(text, template, blank - template);
        g_string_append(text, shown);
    }
    g_autofree char *filled = g_string_free(g_string_append(text, template), FALSE);
    return text_escape(filled);
}
