/* Splits a user's archive at its boundaries and joins parts into a new one. Parts are never
 * decoded, so their transfer encodings and nested archives pass through. */
#include "cloud/aws/boot/mime.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "codec/unicode.h"
#include "net/encoding.h"

#define BLANKS " \t\r\n"
#define BYTES_PER_BASE64_LINE ((size_t)57)

void mime_archive_done(struct mime_archive *archive)
{
    arena_done(&archive->arena);
}

static bool opens_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');

    return *end ? end + 1 : end;
}

/* A script whose first line ends in CR would not run. */
static const char *with_unix_lines(struct arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text);
    char *end = copy;

    for (const char *c = text; *c; c++)
        if (c[0] != '\r' || c[1] != '\n')
            *end++ = *c;
    *end = '\0';
    return copy;
}

bool mime_is_message(const char *text)
{
    text = skip_blanks(text);
    return opens_with(text, "MIME-Version:") || opens_with(text, "Content-Type:");
}

/* The header's value with the lines that continue it, or NULL. */
static const char *content_type(struct arena *arena, const char *message)
{
    for (const char *line = message; *line && *line != '\n'; line = next_line(line)) {
        if (!opens_with(line, "Content-Type:"))
            continue;

        const char *value = strchr(line, ':') + 1;
        const char *end = next_line(line);

        while (*end == ' ' || *end == '\t')
            end = next_line(end);
        return skip_blanks(arena_strndup(arena, value, (size_t)(end - value)));
    }
    return NULL;
}

/* The value of the boundary parameter, or NULL. */
static const char *boundary_of(struct arena *arena, const char *type)
{
    for (const char *at = strchr(type, ';'); at; at = strchr(at, ';')) {
        const char *name = skip_blanks(at + 1);
        const char *equals = strchr(name, '=');

        if (!equals)
            break;

        const char *value = skip_blanks(equals + 1);
        bool quoted = *value == '"';

        value += quoted;
        at = value + strcspn(value, quoted ? "\"" : ";" BLANKS);
        if (opens_with(name, "boundary") && skip_blanks(name + strlen("boundary")) == equals)
            return arena_strndup(arena, value, (size_t)(at - value));
    }
    return NULL;
}

static bool is_delimiter(const char *line, const char *delimiter, bool *closes)
{
    if (!text_starts_with(line, delimiter))
        return false;

    const char *rest = line + strlen(delimiter);
    bool dashes = text_starts_with(rest, "--");

    rest += dashes ? 2 : 0;
    rest += strspn(rest, " \t");
    if (*rest && *rest != '\n')
        return false;
    *closes = dashes;
    return true;
}

static void keep_part(struct mime_archive *archive, const char *start, const char *end)
{
    if (start && skip_blanks(start) < end)
        vec_push_in(&archive->arena, &archive->parts,
                    arena_strndup(&archive->arena, start, (size_t)(end - start)));
}

/* Archives in use often lack the closing delimiter, so the end of the text closes one too. */
static bool add_parts(struct mime_archive *archive, const char *message, const char *boundary,
                      struct error *err)
{
    const char *delimiter = arena_printf(&archive->arena, "--%s", boundary);
    const char *start = NULL;
    const char *line = message;
    bool closed = false;

    for (; *line && !closed; line = next_line(line)) {
        if (is_delimiter(line, delimiter, &closed)) {
            keep_part(archive, start, line - 1); /* the line break belongs to the delimiter */
            start = next_line(line);
        }
    }
    if (!start)
        return error_set(err, ERROR_INVALID, "no line has the MIME boundary %.80s", delimiter);
    if (!closed)
        keep_part(archive, start, line);
    return true;
}

bool mime_add_message(struct mime_archive *archive, const char *text, struct error *err)
{
    const char *message = with_unix_lines(&archive->arena, skip_blanks(text));
    const char *type = content_type(&archive->arena, message);

    if (!type)
        return error_set(err, ERROR_INVALID, "the MIME message has no Content-Type header");
    if (!opens_with(type, "multipart/")) {
        vec_push_in(&archive->arena, &archive->parts, message);
        return true;
    }

    const char *boundary = boundary_of(&archive->arena, type);

    if (text_empty(boundary))
        return error_set(err, ERROR_INVALID, "the multipart Content-Type has no boundary");
    return add_parts(archive, message, boundary, err);
}

static void add_base64_lines(struct buf *out, const char *text)
{
    size_t length = strlen(text);

    for (size_t at = 0; at < length; at += BYTES_PER_BASE64_LINE) {
        base64_encode(out, text + at, MIN(length - at, BYTES_PER_BASE64_LINE));
        buf_add_char(out, '\n');
    }
}

void mime_add_part(struct mime_archive *archive, const char *media_type, const char *body)
{
    bool is_text = text_starts_with(media_type, "text/");
    SCOPED_BUF(part);

    body = with_unix_lines(&archive->arena, body);
    buf_printf(&part, "Content-Type: %s%s\n", media_type, is_text ? "; charset=\"utf-8\"" : "");

    /* cloud-init reads archives with Python's parser, which garbles bare text beyond ASCII. */
    if (is_text && !unicode_is_ascii(body)) {
        buf_add_text(&part, "Content-Transfer-Encoding: base64\n\n");
        add_base64_lines(&part, body);
    } else {
        buf_printf(&part, "\n%s", body);
    }
    vec_push_in(&archive->arena, &archive->parts, arena_strdup(&archive->arena, part.data));
}

static bool any_part_has(const struct mime_archive *archive, const char *text)
{
    VEC_EACH(part, &archive->parts)
        if (strstr(*part, text))
            return true;
    return false;
}

void mime_write(const struct mime_archive *archive, struct buf *out)
{
    SCOPED_BUF(boundary);
    int attempt = 0;

    do {
        buf_truncate(&boundary, 0);
        buf_printf(&boundary, "tenon-part-%d", attempt++);
    } while (any_part_has(archive, boundary.data));

    buf_printf(out, "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"%s\"\n",
               boundary.data);
    VEC_EACH(part, &archive->parts)
        buf_printf(out, "\n--%s\n%s", boundary.data, *part);
    buf_printf(out, "\n--%s--\n", boundary.data);
}
