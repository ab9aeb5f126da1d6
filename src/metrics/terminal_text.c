#include "metrics/terminal_text.h"

#include <glib.h>
#include <string.h>

#include "base/escape_sequence.h"

#define EACH_BYTE(byte) (0x0101010101010101U * (uint64_t)(byte))

enum {
    BYTE_ORDER_MARK = 0xfeff,
    FULL_WIDTH_SHIFT = 0xfee0,
};

static bool is_plain_word(const uint8_t *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return !(((word - EACH_BYTE(' ')) | word) & EACH_BYTE(0x80));
}

/* How many bytes at the start are surely printable ASCII, looking at eight at a time. */
static size_t count_plain(Bytes line)
{
    size_t count = 0;
    for (; count + sizeof(uint64_t) <= line.size; count += sizeof(uint64_t)) {
        if (!is_plain_word(line.data + count))
            return count;
    }
    return count > 0 && is_plain_word(line.data + line.size - sizeof(uint64_t)) ? line.size : count;
}

/* 0 unless one of three bytes starts here. */
static gunichar read_wide_character(const uint8_t *at, const uint8_t *end)
{
    if (end - at < 3 || at[0] >> 4 != 0xe || at[1] >> 6 != 2 || at[2] >> 6 != 2)
        return 0;
    return (gunichar)(at[0] & 0xf) << 12 | (gunichar)(at[1] & 0x3f) << 6 | (at[2] & 0x3f);
}

/* 0 if it stays as it is. */
static char replace_wide_character(gunichar character)
{
    if (character >= 0x2000 && character <= 0x3002)
        return ' ';
    return character > 0xff00 && character < 0xff5f ? (char)(character - FULL_WIDTH_SHIFT) : '\0';
}

void terminal_text_clean(Bytes line, char *text)
{
    size_t plain = count_plain(line);
    memcpy(text, line.data, plain);
    text += plain;
    const uint8_t *end = line.data + line.size;
    for (const uint8_t *at = line.data + plain; at < end;) {
        gunichar wide = *at < 0x80 ? 0 : read_wide_character(at, end);
        if (*at == ESCAPE) {
            at += escape_sequence_size((Bytes){at, (size_t)(end - at)});
        } else if (wide == BYTE_ORDER_MARK) {
            at += 3;
        } else if (wide && replace_wide_character(wide)) {
            *text++ = replace_wide_character(wide);
            at += 3;
        } else {
            *text++ = (char)(*at < ' ' ? ' ' : *at);
            at++;
        }
    }
    *text = '\0';
}
