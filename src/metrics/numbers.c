#include "metrics/numbers.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    EXACT_DIGITS = 15,
    EXACT_POWER = 22,
    WRAPPER_LIMIT = 128, /* bytes from the number to the closing bracket */
};

static const double powers_of_ten[EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static double scale(double value, int power)
{
    return power < 0 ? value / powers_of_ten[-power] : value * powers_of_ten[power];
}

static const char *scan_word(const char *text, double *ret_value)
{
    static const struct {
        const char *word;
        double value;
    } words[] = {{"nan", NAN}, {"infinity", INFINITY}, {"inf", INFINITY}};
    char initial = (char)(*text | ('a' - 'A'));
    for (size_t index = 0; (initial == 'n' || initial == 'i') && index < G_N_ELEMENTS(words); index++) {
        size_t length = strlen(words[index].word);
        if (g_ascii_strncasecmp(text, words[index].word, length) == 0 && !g_ascii_isalnum(text[length])) {
            *ret_value = words[index].value;
            return text + length;
        }
    }
    return NULL;
}

static const char *scan_digits(const char *text, uint64_t *digits)
{
    for (; is_digit(*text); text++)
        *digits = *digits * 10 + (uint64_t)(*text - '0');
    return text;
}

static const char *scan_exponent(const char *text, int *power)
{
    if (*text != 'e' && *text != 'E')
        return text;
    const char *start = text + 1 + (text[1] == '-' || text[1] == '+');
    uint64_t exponent = 0;
    const char *end = scan_digits(start, &exponent);
    if (end == start)
        return text;
    int bounded = end - start > 4 ? G_MAXINT / 2 : (int)exponent;
    *power += text[1] == '-' ? -bounded : bounded;
    return end;
}

/* With few digits and a small power both are exact as doubles, so one operation rounds correctly. */
static const char *scan_decimal(const char *text, double *ret_value)
{
    uint64_t digits = 0;
    const char *point = scan_digits(text, &digits);
    const char *end = *point == '.' && is_digit(point[1]) ? scan_digits(point + 1, &digits) : point;
    if (end == text)
        return NULL;
    int power = end > point ? -(int)(end - point - 1) : 0;
    bool is_short = end - text <= EXACT_DIGITS;
    end = scan_exponent(end, &power);
    *ret_value =
        is_short && ABS(power) <= EXACT_POWER ? scale((double)digits, power) : g_ascii_strtod(text, NULL);
    return end;
}

const char *number_scan(const char *text, double *ret_value)
{
    const char *start = text + (*text == '-' || *text == '+');
    double value = 0;
    const char *end =
        is_digit(*start) || *start == '.' ? scan_decimal(start, &value) : scan_word(start, &value);
    if (end)
        *ret_value = *text == '-' ? -value : value;
    return end;
}

static const char *skip_wrapper(const char *text)
{
    static const char *const wrappers[] = {"tensor(",     "tf.Tensor(",  "array(",      "Array(",
                                           "np.float16(", "np.float32(", "np.float64(", "np.int64("};
    for (size_t index = 0; index < G_N_ELEMENTS(wrappers); index++) {
        if (*text == *wrappers[index] && g_str_has_prefix(text, wrappers[index]))
            return text + strlen(wrappers[index]);
    }
    return NULL;
}

const char *number_scan_wrapped(const char *text, double *ret_value)
{
    const char *end = number_scan(text, ret_value);
    const char *inside = end ? NULL : skip_wrapper(text);
    if (!inside)
        return end;
    double value = 0;
    end = number_scan(inside, &value);
    int depth = 1;
    for (size_t index = 0; end && end[index] && index < WRAPPER_LIMIT; index++) {
        depth += (end[index] == '(') - (end[index] == ')');
        if (depth == 0) {
            *ret_value = value;
            return end + index + 1;
        }
    }
    return NULL;
}

double number_from_float(float value)
{
    double size = value < 0 ? -(double)value : value;
    if (!(size > 1e-12 && size < 1e12))
        return value;
    int power = FLT_DIG;
    while (scale(size, power) >= powers_of_ten[FLT_DIG])
        power--;
    while (scale(size, power) < powers_of_ten[FLT_DIG - 1])
        power++;
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++, power++) {
        double rounded = scale((double)(int64_t)(scale(size, power) + 0.5), -power);
        if ((float)rounded == (float)size)
            return value < 0 ? -rounded : rounded;
    }
    return value;
}

void number_append(GString *text, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (!isfinite(value)) {
        g_string_append(text, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
        return;
    }
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    double read = NAN;
    for (size_t index = 0; index < G_N_ELEMENTS(formats) && read != value; index++)
        (void)number_scan(g_ascii_formatd(digits, sizeof digits, formats[index], value), &read);
    g_string_append(text, digits);
}
