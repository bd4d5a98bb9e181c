#include "base/base64.h"

#include <ctype.h>
#include <limits.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/alloc.h"

#define ALPHABET "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

void base64_encode(struct buf *out, const void *bytes, size_t length)
{
    enum {
        BLOCK = 3 * 256
    };
    unsigned char text[BLOCK / 3 * 4 + 1];

    for (size_t at = 0; at < length; at += BLOCK) {
        int written =
            EVP_EncodeBlock(text, (const unsigned char *)bytes + at, (int)MIN(length - at, BLOCK));

        buf_add(out, text, (size_t)written);
    }
}

bool base64_decode(struct buf *out, const char *text, struct error *err)
{
    SCOPED_BUF(packed);

    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            buf_add_char(&packed, *text);

    const char *digits = buf_text(&packed);
    size_t unpadded = strspn(digits, ALPHABET);
    size_t padding = strspn(digits + unpadded, "=");
    AUTO_FREE unsigned char *bytes = xmalloc(packed.length + 1);
    int length = -1;

    /* OpenSSL reads "=" as a zero anywhere, drops "-" at the end, and counts the padding. */
    if (packed.length <= INT_MAX && padding <= 2 && unpadded + padding == packed.length)
        length = EVP_DecodeBlock(bytes, (const unsigned char *)digits, (int)packed.length);
    if (length < (int)padding)
        return error_set(err, ERROR_INVALID, "not valid base64");
    buf_add(out, bytes, (size_t)length - padding);
    return true;
}
