#include "report/terminal.h"

#include <string.h>

#include "base/text.h"

#define COLUMN_GAP 2
#define SHORTEST_CELL 9
#define ELLIPSIS ".."

static bool is_control(const unsigned char *c)
{
    if (c[0] == 0xe2) /* U+2028 to U+202E and U+2066 to U+2069 break lines or turn them round */
        return (c[1] == 0x80 && c[2] >= 0xa8 && c[2] <= 0xae) ||
               (c[1] == 0x81 && c[2] >= 0xa6 && c[2] <= 0xa9);
    return c[0] < 0x20 || c[0] == 0x7f || (c[0] == 0xc2 && c[1] < 0xa0);
}

void terminal_add(struct buf *out, const char *text)
{
    while (*text) {
        size_t length = utf8_length(text);

        if (length && !is_control((const unsigned char *)text)) {
            buf_add(out, text, length);
            text += length;
        } else {
            buf_printf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
}

/* `safe` has been through terminal_add. */
static void paint(struct buf *out, const char *safe, size_t length, enum tone tone, bool colour)
{
    static const char *const codes[] = {
        [TONE_STRONG] = "1", [TONE_GOOD] = "32", [TONE_CAUTION] = "33", [TONE_BAD] = "31"};

    if (colour && tone != TONE_PLAIN)
        buf_printf(out, "\x1b[%sm%.*s\x1b[0m", codes[tone], (int)length, safe);
    else
        buf_add(out, safe, length);
}

void terminal_add_toned(struct buf *out, const char *text, enum tone tone, struct screen screen)
{
    SCOPED_BUF(safe);

    terminal_add(&safe, text);
    paint(out, buf_text(&safe), safe.length, tone, screen.colour);
}

void terminal_wrap(struct buf *out, const char *text, size_t indent, size_t width)
{
    terminal_wrap_toned(out, text, indent, TONE_PLAIN, (struct screen){width});
}

void terminal_wrap_toned(struct buf *out, const char *text, size_t indent, enum tone tone,
                         struct screen screen)
{
    SCOPED_BUF(safe);

    terminal_add(&safe, text);
    for (const char *line = buf_text(&safe); *line; line += strspn(line, " ")) {
        size_t length = strcspn(line, " ");

        while (line[length]) {
            size_t longer = length + 1 + strcspn(line + length + 1, " ");

            if (indent + longer > screen.width)
                break;
            length = longer;
        }
        buf_printf(out, "%*s", (int)indent, "");
        paint(out, line, length, tone, screen.colour);
        buf_add_char(out, '\n');
        line += length;
    }
}

void grid_add(struct grid *grid, const char *format, ...)
{
    SCOPED_BUF(cell);
    SCOPED_BUF(safe);
    va_list arguments;

    va_start(arguments, format);
    buf_vprintf(&cell, format, arguments);
    va_end(arguments);
    terminal_add(&safe, buf_text(&cell));
    vec_push_in(grid->arena, &grid->cells,
                (struct grid_cell){arena_strdup(grid->arena, buf_text(&safe))});
}

void grid_tone(struct grid *grid, enum tone tone)
{
    grid->cells.items[grid->cells.count - 1].tone = tone;
}

static size_t count_characters(const char *text)
{
    size_t count = 0;

    for (; *text; text += utf8_length(text))
        count++;
    return count;
}

static const char *skip_characters(const char *text, size_t count)
{
    while (count--)
        text += utf8_length(text);
    return text;
}

static void write_cell(struct buf *out, struct grid_cell cell, char alignment, size_t width,
                       bool last, bool colour)
{
    SCOPED_BUF(shown);
    const char *text = cell.text;
    size_t length = count_characters(text);
    int padding = length < width ? (int)(width - length) : 0;

    if (length > width) {
        size_t tail = (width - strlen(ELLIPSIS) + 1) / 2;
        size_t head = width - strlen(ELLIPSIS) - tail;

        buf_printf(&shown, "%.*s" ELLIPSIS, (int)(skip_characters(text, head) - text), text);
        text = skip_characters(text, length - tail);
    }
    buf_add_text(&shown, text);
    buf_printf(out, "%*s", alignment == 'r' ? padding : 0, "");
    paint(out, buf_text(&shown), shown.length, cell.tone, colour);
    if (last)
        buf_add_char(out, '\n');
    else
        buf_printf(out, "%*s", (alignment == 'r' ? 0 : padding) + COLUMN_GAP, "");
}

static void shorten_columns(const char *alignment, size_t *widths, size_t limit)
{
    size_t total = 0;

    for (size_t i = 0; alignment[i]; i++)
        total += widths[i] + (i ? COLUMN_GAP : 0);
    for (; total > limit; total--) {
        size_t *widest = NULL;

        for (size_t i = 0; alignment[i]; i++)
            if (alignment[i] == 's' && widths[i] > (widest ? *widest : SHORTEST_CELL))
                widest = &widths[i];
        if (!widest)
            return;
        (*widest)--;
    }
}

void grid_write(struct buf *out, const struct grid *grid, struct screen screen)
{
    size_t columns = strlen(grid->alignment);
    size_t *widths = ARENA_ARRAY(grid->arena, size_t, columns);

    for (size_t i = 0; i < grid->cells.count; i++)
        widths[i % columns] = MAX(widths[i % columns], count_characters(grid->cells.items[i].text));
    shorten_columns(grid->alignment, widths, screen.width);
    for (size_t i = 0; i < grid->cells.count; i++)
        write_cell(out, grid->cells.items[i], grid->alignment[i % columns], widths[i % columns],
                   i % columns == columns - 1, screen.colour);
}
