/* Text for a terminal. Whatever passes through here loses its power to control one. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

#define TERMINAL_DEFAULT_WIDTH 80

/* Appends `text` with control characters, direction overrides and malformed UTF-8 spelt as \xNN. */
void terminal_add(struct buf *out, const char *text);

/* Appends `text` as indented lines, broken at spaces to fit `width` where its words allow. */
void terminal_wrap(struct buf *out, const char *text, size_t indent, size_t width);

/* Rows of cells, the first of them the headings. */
struct grid {
    struct arena *arena;
    const char *alignment; /* for each column: 'l'eft, 'r'ight, or 's', left and may be shortened */
    VEC(const char *) cells;
};

void grid_add(struct grid *grid, const char *format, ...) PRINTF(2, 3);

/* Appends the rows, cutting the middle out of cells that may be shortened to fit `width`. */
void grid_write(struct buf *out, const struct grid *grid, size_t width);
