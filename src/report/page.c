#include "report/page.h"

#include "codec/yaml.h"

#define INDENT 4

void report_write_document_take(struct buf *out, struct json *json, enum report_format format)
{
    if (format == REPORT_YAML) {
        yaml_write(out, json);
    } else {
        json_write_pretty(out, json);
        buf_add_char(out, '\n');
    }
    json_free(json);
}

const char *page_count(const struct page *page, size_t count, const char *noun)
{
    return arena_printf(page->arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

const char *page_finish_list(const struct page *page, struct buf *list, size_t count, size_t listed)
{
    if (count > listed)
        buf_printf(list, " and %zu more", count - listed);
    return arena_strdup(page->arena, count ? buf_text(list) : "-");
}

struct grid page_start_grid(const struct page *page, const char *alignment,
                            const char *const *headings)
{
    struct grid grid = {page->arena, alignment};

    for (size_t i = 0; alignment[i]; i++) {
        grid_add(&grid, "%s", headings[i]);
        grid_tone(&grid, TONE_STRONG);
    }
    return grid;
}

void page_end_grid(const struct page *page, const struct grid *grid)
{
    grid_write(page->out, grid,
               (struct screen){page->wide ? SIZE_MAX : page->screen.width, page->screen.colour});
    buf_add_char(page->out, '\n');
}

void page_say(const struct page *page, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    terminal_wrap(page->out, arena_vprintf(page->arena, format, arguments), 0, page->screen.width);
    va_end(arguments);
}

void page_say_toned(const struct page *page, enum tone tone, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    terminal_wrap_toned(page->out, arena_vprintf(page->arena, format, arguments), 0, tone,
                        page->screen);
    va_end(arguments);
}

void page_indent(const struct page *page, enum tone tone, const char *text)
{
    terminal_wrap_toned(page->out, text, INDENT, tone, page->screen);
}

void page_say_spot_is_assumed(const struct page *page, double spot_discount)
{
    page_say(page, "Spot prices are an assumption: %g%% below on-demand (--spot-discount).",
             100 * spot_discount);
}
