/* Quantities are parsed with whole numbers only, so that no locale or binary fraction changes a value. */
#include "base/units.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"

enum {
    SECOND = 1000,
    MINUTE = 60 * SECOND,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    DAYS_LIMIT = 3650,
    CORES_LIMIT = 1000000,
    TEBIBYTES_LIMIT = 1024,
};

/* Above every limit, and small enough that a few can be added. */
static const int64_t saturated = INT64_C(1) << 60;
static const char digits[] = "0123456789";
static const char size_letters[] = "BKMGT";
static const char time_letters[] = "dhms";
static const int64_t time_units[] = {DAY, HOUR, MINUTE, SECOND};

typedef struct Decimal {
    const char *whole;
    size_t whole_length;
    const char *fraction;
    size_t fraction_length;
} Decimal;

static const char *skip_spaces(const char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return text;
}

/* Moves `rest` past an unsigned number and the spaces around it. */
static bool decimal_take(const char **rest, Decimal *ret_number)
{
    Decimal number = {.whole = skip_spaces(*rest)};
    number.whole_length = strspn(number.whole, digits);
    number.fraction = number.whole + number.whole_length;
    if (*number.fraction == '.')
        number.fraction_length = strspn(++number.fraction, digits);
    if (number.whole_length + number.fraction_length == 0)
        return false;
    *rest = skip_spaces(number.fraction + number.fraction_length);
    *ret_number = number;
    return true;
}

/* The number times `unit`, rounded up, or `saturated`. */
static int64_t decimal_scale(Decimal number, int64_t unit)
{
    int64_t whole = 0;
    for (size_t index = 0; index < number.whole_length; index++) {
        if (whole > saturated / unit / 10)
            return saturated;
        whole = whole * 10 + (number.whole[index] - '0');
    }
    int64_t part = 0;
    for (size_t index = number.fraction_length; index-- > 0;)
        part = (part + (number.fraction[index] - '0') * unit + 9) / 10;
    return MIN(whole * unit + part, saturated);
}

static bool refuse(GError **error, const char *text, const char *reason)
{
    g_autofree char *shown = text_excerpt(text);
    return error_set(error, ERROR_INVALID, "'%s' %s", shown, reason);
}

/* The bytes in "K", "MiB", "gb" and so on, or 0. */
static int64_t size_unit(const char *suffix)
{
    const char *letter = *suffix ? strchr(size_letters, g_ascii_toupper(*suffix++)) : NULL;
    if (!letter)
        return 0;
    if (*letter != 'B') {
        suffix += g_ascii_tolower(*suffix) == 'i';
        suffix += g_ascii_tolower(*suffix) == 'b';
    }
    return *skip_spaces(suffix) ? 0 : INT64_C(1) << (10 * (letter - size_letters));
}

bool size_parse(const char *text, int64_t *ret_bytes, GError **error)
{
    const char *rest = text;
    Decimal number;
    if (!decimal_take(&rest, &number) || (*rest && !size_unit(rest)))
        return refuse(error, text, "is not a size; write a number and K, M, G or T, as in 512M or 1.5G");
    if (!*rest)
        return refuse(error, text, "has no unit; add K, M, G or T, as in 512M or 1.5G");
    int64_t bytes = decimal_scale(number, size_unit(rest));
    if (bytes == 0)
        return refuse(error, text, "is no room at all; give a size above 0, or leave it out");
    if (bytes > TEBIBYTES_LIMIT * size_unit("T"))
        return refuse(error, text, "is above the limit of 1024T");
    *ret_bytes = bytes;
    return true;
}

/* "1h30m", with each unit smaller than the last; -1 for anything else. */
static int64_t duration_from_units(const char *rest)
{
    const char *allowed = time_letters;
    int64_t total = 0;
    do {
        Decimal number;
        if (!decimal_take(&rest, &number) || !*rest)
            return -1;
        const char *letter = strchr(allowed, g_ascii_tolower(*rest));
        if (!letter)
            return -1;
        total += decimal_scale(number, time_units[letter - time_letters]);
        allowed = letter + 1;
        rest = skip_spaces(rest + 1);
    } while (*rest);
    return total;
}

/* "[D-]HH:MM:SS", where only the first field may run past its usual range; -1 for anything else. */
static int64_t duration_from_clock(const char *rest)
{
    static const char separators[] = {'-', ':', ':', '\0'};
    size_t first = strchr(rest, '-') ? 0 : 1;
    int64_t total = 0;
    for (size_t field = first; field < G_N_ELEMENTS(separators); field++) {
        Decimal number;
        if (!decimal_take(&rest, &number) || number.fraction_length > 0 || *rest++ != separators[field])
            return -1;
        int64_t part = decimal_scale(number, time_units[field]);
        if (field > first && part >= time_units[field - 1])
            return -1;
        total += part;
    }
    return total;
}

bool duration_parse(const char *text, int64_t *ret_milliseconds, GError **error)
{
    const char *rest = text;
    Decimal number;
    bool begins_with_number = decimal_take(&rest, &number);
    if (begins_with_number && !*rest)
        return refuse(error, text, "has no unit; add s, m, h or d, as in 90s or 1h30m");
    if (begins_with_number && *rest == ':' && !strchr(rest + 1, ':'))
        return refuse(error, text, "is ambiguous; write HH:MM:SS, or use units as in 10m or 10h");
    int64_t total = strchr(text, ':') ? duration_from_clock(text) : duration_from_units(text);
    if (total < 0)
        return refuse(error, text, "is not a time; write 90s, 30m, 1h30m, 2d, HH:MM:SS or D-HH:MM:SS");
    if (total > (int64_t)DAYS_LIMIT * DAY)
        return refuse(error, text, "is above the limit of 3650d");
    *ret_milliseconds = total;
    return true;
}

bool cores_parse(const char *text, int64_t *ret_millicores, GError **error)
{
    const char *rest = text;
    Decimal number;
    if (!decimal_take(&rest, &number) || *rest)
        return refuse(error, text, "is not a number of cores; write it as in 8 or 0.5");
    int64_t millicores = decimal_scale(number, 1000);
    if (millicores > (int64_t)CORES_LIMIT * 1000)
        return refuse(error, text, "is above the limit of 1000000 cores");
    *ret_millicores = millicores;
    return true;
}

char *size_format(int64_t bytes)
{
    const char *letter = size_letters;
    for (; bytes != 0 && bytes % 1024 == 0 && letter[1]; letter++)
        bytes /= 1024;
    return g_strdup_printf("%" PRId64 "%c", bytes, *letter);
}

/* Writes no trailing zeros. */
static void append_thousandths(GString *text, int64_t thousandths)
{
    g_string_append_printf(text, "%s%" PRId64, thousandths < 0 ? "-" : "", ABS(thousandths / 1000));
    int64_t rest = ABS(thousandths % 1000);
    if (rest)
        g_string_append_c(text, '.');
    for (; rest; rest = rest % 100 * 10)
        g_string_append_c(text, digits[rest / 100]);
}

char *duration_format(int64_t milliseconds)
{
    GString *text = g_string_new(NULL);
    for (size_t index = 0; time_units[index] > SECOND; index++) {
        if (milliseconds >= time_units[index])
            g_string_append_printf(text, "%" PRId64 "%c", milliseconds / time_units[index],
                                   time_letters[index]);
        milliseconds %= time_units[index];
    }
    if (milliseconds || !text->len) {
        append_thousandths(text, milliseconds);
        g_string_append_c(text, 's');
    }
    return g_string_free(text, FALSE);
}

char *cores_format(int64_t millicores)
{
    GString *text = g_string_new(NULL);
    append_thousandths(text, millicores);
    return g_string_free(text, FALSE);
}

char *size_describe(int64_t bytes)
{
    const char *letter = size_letters;
    double amount = (double)MAX(bytes, 0);
    for (; amount >= 1023.95 && letter[1]; letter++)
        amount /= 1024;
    GString *text = g_string_new(NULL);
    append_thousandths(text, (int64_t)(amount * 10 + 0.5) * 100);
    return g_string_free(g_string_append_c(text, *letter), FALSE);
}

char *duration_describe(int64_t milliseconds)
{
    static const struct {
        int64_t from;
        int64_t step;
    } precisions[] = {{DAY, HOUR}, {HOUR, MINUTE}, {MINUTE, SECOND}, {10 * SECOND, 100}, {10, 10}, {0, 1}};
    milliseconds = CLAMP(milliseconds, 0, saturated);
    size_t index = 0;
    while (milliseconds < precisions[index].from)
        index++;
    int64_t step = precisions[index].step;
    return duration_format((milliseconds + step / 2) / step * step);
}

char *time_format(int64_t microseconds)
{
    int64_t milliseconds = MAX(microseconds, 0) / 1000;
    time_t seconds = (time_t)(milliseconds / 1000);
    struct tm parts;
    char text[64];
    (void)strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    return g_strdup_printf("%s.%03dZ", text, (int)(milliseconds % 1000));
}
