#include "codec/unicode.h"

#include <string.h>

#define BOM "\xef\xbb\xbf"
#define BOM_LENGTH 3

static void add_utf8(struct buf *out, uint32_t point)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    buf_add_char(out, (char)(leads[trailing] | point >> (6 * trailing)));
    while (trailing--)
        buf_add_char(out, (char)(0x80 | (point >> (6 * trailing) & 0x3f)));
}

static uint32_t unit_at(const uint8_t *bytes, bool big_endian)
{
    return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

static bool add_utf16(struct buf *out, const uint8_t *bytes, size_t length, bool big_endian)
{
    size_t at = 0;

    for (; at + 2 <= length; at += 2) {
        uint32_t point = unit_at(bytes + at, big_endian);
        uint32_t next = at + 4 <= length ? unit_at(bytes + at + 2, big_endian) : 0;

        if ((point & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            point = 0x10000 + ((point & 0x3ff) << 10 | (next & 0x3ff));
            at += 2;
        } else if ((point & 0xf800) == 0xd800) {
            return false;
        }
        if (point != 0xfeff)
            add_utf8(out, point);
    }
    return at == length;
}

static void add_without_marks(struct buf *out, const char *text, size_t length)
{
    for (const char *end = text + length; text < end;) {
        if (end - text >= BOM_LENGTH && memcmp(text, BOM, BOM_LENGTH) == 0)
            text += BOM_LENGTH;

        const char *newline = memchr(text, '\n', (size_t)(end - text));
        const char *next = newline ? newline + 1 : end;

        buf_add(out, text, (size_t)(next - text));
        text = next;
    }
}

bool unicode_normalize(const char **text, size_t *length, struct buf *storage, struct error *err)
{
    const uint8_t *bytes = (const uint8_t *)*text;

    if (*length < 2)
        return true;

    bool big_endian = unit_at(bytes, true) == 0xfeff || !bytes[0];

    if (big_endian || unit_at(bytes, false) == 0xfeff || !bytes[1]) {
        if (!add_utf16(storage, bytes, *length, big_endian))
            return error_set(err, ERROR_INVALID, "not text in UTF-8 or UTF-16");
    } else if (memmem(*text, *length, BOM, BOM_LENGTH)) {
        add_without_marks(storage, *text, *length);
    } else {
        return true;
    }
    *text = buf_text(storage);
    *length = storage->length;
    return true;
}

bool unicode_is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}
