#include "metrics/object_text.h"

#include <math.h>
#include <string.h>

#include "metrics/numbers.h"

enum {
    DEPTH_LIMIT = 8,
    ESCAPE_LENGTH = 6, /* \u1234 */
};

typedef struct Reader {
    Observation *observation;
    bool is_log;
    /* The keys that lead to the present value. One that is too long fills it, and so names nothing. */
    char name[METRIC_NAME_LIMIT + 1];
    size_t length;
    size_t outer_lengths[DEPTH_LIMIT]; /* of the name of each open object */
    size_t depth;
} Reader;

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

static void extend_name(Reader *reader, const char *bytes, size_t count)
{
    count = MIN(count, sizeof reader->name - reader->length);
    memcpy(reader->name + reader->length, bytes, count);
    reader->length += count;
}

/* 0 unless it is such an escape. */
static gunichar read_code_unit(const char *text)
{
    if (text[0] != '\\' || text[1] != 'u')
        return 0;
    gunichar unit = 0;
    for (size_t index = 2; index < ESCAPE_LENGTH; index++) {
        if (!g_ascii_isxdigit(text[index]))
            return 0;
        unit = unit * 16 + (gunichar)g_ascii_xdigit_value(text[index]);
    }
    return unit;
}

static const char *read_escape(Reader *reader, const char *text)
{
    gunichar character = read_code_unit(text);
    if (!character) {
        static const char letters[] = "bfnrt";
        const char *letter = strchr(letters, text[1]);
        extend_name(reader, letter ? &"\b\f\n\r\t"[letter - letters] : text + 1, 1);
        return text + 2;
    }
    text += ESCAPE_LENGTH;
    gunichar low = read_code_unit(text);
    if (character >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
        character = 0x10000 + ((character & 0x3ff) << 10) + (low & 0x3ff);
        text += ESCAPE_LENGTH;
    }
    char bytes[ESCAPE_LENGTH];
    extend_name(reader, bytes, (size_t)g_unichar_to_utf8(character, bytes));
    return text;
}

static const char *skip_string(const char *text)
{
    char quote = *text++;
    for (; *text != quote; text++) {
        text += *text == '\\';
        if (!*text)
            return NULL;
    }
    return text + 1;
}

/* Returns where its value starts. Python's keys may be bare numbers. */
static const char *read_key(Reader *reader, const char *text)
{
    reader->length = reader->outer_lengths[reader->depth - 1];
    if (reader->depth > 1)
        extend_name(reader, "/", 1);
    bool is_quoted = is_quote(*text);
    const char *end = is_quoted ? skip_string(text) : text + strspn(text, "0123456789");
    if (!end || end == text)
        return NULL;
    for (text += is_quoted; text < end - is_quoted;) {
        const char *escape = memchr(text, '\\', (size_t)(end - is_quoted - text));
        extend_name(reader, text, (size_t)((escape ? escape : end - is_quoted) - text));
        text = escape ? read_escape(reader, escape) : end;
    }
    end = skip_blanks(end);
    return *end == ':' ? skip_blanks(end + 1) : NULL;
}

/* Up to the comma or brace after it. */
static const char *skip_value(const char *text)
{
    size_t depth = 0;
    while (text && *text) {
        if (depth == 0 && (*text == ',' || *text == '}'))
            return text;
        if (*text == '[' || *text == '(' || *text == '{')
            depth++;
        else if (depth > 0 && (*text == ']' || *text == ')' || *text == '}'))
            depth--;
        text = is_quote(*text) ? skip_string(text) : text + 1;
    }
    return NULL;
}

static void take_number(const Reader *reader, double value)
{
    NameKind kind = name_kind(reader->name, reader->length);
    if (name_kind_is_position(kind))
        observation_locate(reader->observation, kind, value, NAN);
    else if (!reader->is_log || !name_kind_is_noise(kind, value))
        observation_add(reader->observation, reader->name, reader->length, value);
}

/* A number may be in quotes, as Hugging Face's Trainer prints it. */
static const char *read_value(const Reader *reader, const char *text)
{
    double value = 0;
    const char *end = number_scan_wrapped(text + is_quote(*text), &value);
    if (end && is_quote(*text))
        end = *end == *text ? end + 1 : NULL;
    end = end ? skip_blanks(end) : NULL;
    if (!end || (*end != ',' && *end != '}'))
        return skip_value(text);
    take_number(reader, value);
    return end;
}

static const char *read_objects(Reader *reader, const char *text)
{
    while (text) {
        if (*text == '{' && reader->depth < DEPTH_LIMIT)
            reader->outer_lengths[reader->depth++] = reader->length;
        else
            text = read_value(reader, text);
        if (!text)
            return NULL;
        if (*text != '}')
            text = skip_blanks(text + 1);
        while (*text == '}') {
            if (--reader->depth == 0)
                return text + 1;
            text = skip_blanks(text + 1);
            text = *text == ',' ? skip_blanks(text + 1) : text;
        }
        text = read_key(reader, text);
    }
    return NULL;
}

const char *object_text_read(const char *text, bool is_log, Observation *observation)
{
    Position position = observation->position;
    NameKind step_kind = observation->step_kind;
    size_t count = observation->count;
    Reader reader = {.observation = observation, .is_log = is_log};
    const char *end = *text == '{' ? read_objects(&reader, text) : NULL;
    if (!end) {
        observation->position = position;
        observation->step_kind = step_kind;
        observation->count = count;
    }
    return end;
}
