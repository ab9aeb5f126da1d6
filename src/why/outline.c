#include "why/outline.h"

#define STACK_HEADING "Traceback (most recent call last)"
#define CAUSE_HEADING "The above exception was the direct cause"
#define CONTEXT_HEADING "During handling of the above exception"
#define FRAME_START "File \""
#define FRAME_MIDDLE "\", line "

enum {
    ENTRY_LIMIT = 3000,
    MESSAGE_LINE_LIMIT = 60,
};

/* Where one process has got to in one stream. */
typedef struct Speaker {
    const Entry *latest;
    const Entry *exception; /* the latest */
    size_t message_room;    /* how many more lines may belong to that */

    bool is_in_stack;
    bool has_heading; /* a SyntaxError has none, and neither has a stack that a message quotes */
    bool is_aside;
    bool has_cause;
} Speaker;

static size_t prefix_length(const Entry *entry)
{
    return (size_t)(entry->text - entry->line->text);
}

bool entry_has_prefix(const Entry *entry)
{
    return prefix_length(entry) > 0;
}

bool entries_share_prefix(const Entry *entry, const Entry *other)
{
    return prefix_length(entry) == prefix_length(other) &&
           strncmp(entry->line->text, other->line->text, prefix_length(entry)) == 0;
}

bool entry_is_indented(const Entry *entry)
{
    return entry->text[0] == ' ';
}

/* The path in `  File "train.py", line 12, in main`, or NULL. */
static const char *find_frame_path(const Entry *entry)
{
    const char *text = entry->text + strspn(entry->text, " ");
    bool is_frame =
        entry_is_indented(entry) && g_str_has_prefix(text, FRAME_START) && strstr(text, FRAME_MIDDLE);
    return is_frame ? text + strlen(FRAME_START) : NULL;
}

char *entry_exception_name(const Entry *entry)
{
    return g_strndup(entry->text, strspn(entry->text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.<>"));
}

/* After a stack, any name of a class will do; elsewhere it must be one that only an exception has. */
static bool gives_exception(const Entry *entry, bool is_in_stack)
{
    g_autofree char *name = entry_exception_name(entry);
    char next = entry->text[strlen(name)];
    if (next != ':' && next != '\0')
        return false;
    if (g_str_has_suffix(name, "Error") || g_str_has_suffix(name, "Exception"))
        return true;
    return is_in_stack && strpbrk(name, G_CSET_a_2_z) && (g_ascii_isupper(*name) || strchr(name, '.'));
}

static void begin_stack(Speaker *speaker, const Entry *entry, const Rules *rules)
{
    const char *introduction = entry->before ? entry->before->text : "";
    speaker->is_in_stack = true;
    speaker->has_heading = true;
    speaker->is_aside = rules_mark(rules, MARKER_ASIDE, introduction);
    speaker->has_cause = g_str_has_prefix(introduction, CAUSE_HEADING);
}

static void take_exception(Speaker *speaker, Entry *entry)
{
    entry->exception = entry;
    entry->has_stack = speaker->is_in_stack;
    entry->is_aside = speaker->is_aside;
    entry->cause = speaker->has_cause ? speaker->exception : NULL;
    *speaker = (Speaker){.latest = entry, .exception = entry, .message_room = MESSAGE_LINE_LIMIT};
}

static Part find_part(Speaker *speaker, Entry *entry, const Rules *rules)
{
    /* The heading may come in the middle of a progress bar's line. */
    if (strstr(entry->text, STACK_HEADING)) {
        begin_stack(speaker, entry, rules);
        return PART_FRAME;
    }
    speaker->is_in_stack |= find_frame_path(entry) != NULL;
    if (speaker->is_in_stack && (entry_is_indented(entry) || g_str_has_prefix(entry->text, "│")))
        return PART_FRAME;
    if (gives_exception(entry, speaker->is_in_stack)) {
        take_exception(speaker, entry);
        return PART_EXCEPTION;
    }
    speaker->is_in_stack = speaker->has_heading;
    if (speaker->message_room == 0)
        return PART_PLAIN;
    speaker->message_room--;
    entry->exception = speaker->exception;
    return PART_MESSAGE;
}

static Speaker *find_speaker(GHashTable *speakers, const Entry *entry)
{
    g_autofree char *key =
        g_strdup_printf("%zu %.*s", entry->line->stream, (int)prefix_length(entry), entry->line->text);
    Speaker *speaker = g_hash_table_lookup(speakers, key);
    if (!speaker) {
        speaker = g_new0(Speaker, 1);
        g_hash_table_insert(speakers, g_steal_pointer(&key), speaker);
    }
    return speaker;
}

Outline outline_make(const GPtrArray *lines, const Rules *rules)
{
    size_t count = MIN(lines->len, ENTRY_LIMIT);
    Entry *entries = g_new0(Entry, count);
    g_autoptr(GHashTable) speakers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t index = 0; index < count; index++) {
        Entry *entry = &entries[index];
        entry->line = lines->pdata[lines->len - count + index];
        entry->text = entry->line->text + rules_prefix_length(rules, entry->line->text);
        Speaker *speaker = find_speaker(speakers, entry);
        entry->before = speaker->latest;
        speaker->latest = entry;
        /* A message is printed in one go. */
        if (index > 0 && entries[index - 1].line->stream != entry->line->stream)
            speaker->message_room = 0;
        entry->part = find_part(speaker, entry, rules);
    }
    return (Outline){entries, count};
}

void outline_clear(Outline *outline)
{
    g_clear_pointer(&outline->entries, g_free);
}

/* One line before a traceback may be its introduction, which was printed with it. */
static bool has_joined_older_text(const Entry *exception)
{
    const Entry *older = exception->before;
    while (older && (older->part == PART_FRAME || !*older->text))
        older = older->before;
    if (!older || g_str_has_prefix(older->text, CAUSE_HEADING) ||
        g_str_has_prefix(older->text, CONTEXT_HEADING))
        return false;
    return older->before && older->before->line->piece == exception->line->piece;
}

void outline_allow_for_overtaking(Outline *outline)
{
    const Line *last_joiner = NULL;
    for (Entry *entry = outline->entries; entry < outline->entries + outline->count; entry++) {
        const Line *line = entry->line;
        if (entry->has_stack)
            last_joiner = has_joined_older_text(entry) ? line : NULL;
        else if (last_joiner && entry->part == PART_PLAIN)
            entry->is_overtaken =
                line->stream != last_joiner->stream && line->piece == last_joiner->piece + 1;
    }
}

static bool is_in_library(const char *path)
{
    return strstr(path, "-packages/") || strstr(path, "/lib/python") || *path == '<';
}

char *entry_exception_place(const Entry *entry)
{
    for (entry = entry->before; entry && entry->part == PART_FRAME; entry = entry->before) {
        const char *start = find_frame_path(entry);
        const char *end = start ? strstr(start, FRAME_MIDDLE) : NULL;
        g_autofree char *path = end ? g_strndup(start, (size_t)(end - start)) : NULL;
        if (!path || is_in_library(path))
            continue;
        g_autofree char *name = g_path_get_basename(path);
        const char *number = end + strlen(FRAME_MIDDLE);
        return g_strdup_printf("%s, line %.*s", name, (int)strspn(number, G_CSET_DIGITS), number);
    }
    return NULL;
}
