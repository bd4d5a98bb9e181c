/* What every report shares: the formats, and a page of tables and sentences for a terminal. */
#pragma once

#include "codec/json.h"
#include "report/terminal.h"

#define HOURS_PER_MONTH 730

enum report_format {
    REPORT_TABLE,
    REPORT_WIDE,
    REPORT_JSON,
    REPORT_YAML,
    REPORT_HTML, /* of a plan only */
};

static inline bool report_is_document(enum report_format format)
{
    return format == REPORT_JSON || format == REPORT_YAML;
}

/* Appends `json` as YAML or JSON, and frees it. */
void report_write_document_take(struct buf *out, struct json *json, enum report_format format);

struct page {
    struct buf *out;
    struct arena *arena;
    struct screen screen;
    bool wide; /* tables are not shortened, nor lists cut */
};

/* "1 pod", "2 pods". */
const char *page_count(const struct page *page, size_t count, const char *noun);

/* `list` holds the first `listed` of `count` names. Returns it with how many more there are. */
const char *page_finish_list(const struct page *page, struct buf *list, size_t count,
                             size_t listed);

/* A grid with a heading for each letter of `alignment`; and its end, which writes it. */
struct grid page_start_grid(const struct page *page, const char *alignment,
                            const char *const *headings);
void page_end_grid(const struct page *page, const struct grid *grid);

/* Each appends a paragraph. */
void page_say(const struct page *page, const char *format, ...) PRINTF(2, 3);
void page_say_toned(const struct page *page, enum tone tone, const char *format, ...) PRINTF(3, 4);
void page_indent(const struct page *page, enum tone tone, const char *text);
void page_say_spot_is_assumed(const struct page *page, double spot_discount);
