/* Text for a terminal. Whatever passes through here loses its power to control one. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

#define TERMINAL_DEFAULT_WIDTH 80

struct screen {
    size_t width;
    bool colour;
};

/* What a piece of text means. The words always say it too, so nothing rests on colour alone. */
enum tone {
    TONE_PLAIN,
    TONE_STRONG, /* headings and totals */
    TONE_GOOD,
    TONE_CAUTION,
    TONE_BAD,
};

/* Appends `text` with control characters, direction overrides and malformed UTF-8 spelt as \xNN. */
void terminal_add(struct buf *out, const char *text);

/* The same, in a tone if the screen has colour. */
void terminal_add_toned(struct buf *out, const char *text, enum tone tone, struct screen screen);

/* Appends `text` as indented lines, broken at spaces to fit `width` where its words allow. */
void terminal_wrap(struct buf *out, const char *text, size_t indent, size_t width);
void terminal_wrap_toned(struct buf *out, const char *text, size_t indent, enum tone tone,
                         struct screen screen);

struct grid_cell {
    const char *text;
    enum tone tone;
};

/* Rows of cells, the first of them the headings. */
struct grid {
    struct arena *arena;
    const char *alignment; /* for each column: 'l'eft, 'r'ight, or 's', left and may be shortened */
    VEC(struct grid_cell) cells;
};

void grid_add(struct grid *grid, const char *format, ...) PRINTF(2, 3);

/* Gives a tone to the cell that was added last. */
void grid_tone(struct grid *grid, enum tone tone);

/* Appends the rows, cutting the middle out of cells that may be shortened to fit the screen. */
void grid_write(struct buf *out, const struct grid *grid, struct screen screen);
