/* The page: one file that holds its styles, its script and a picture. */
#pragma once

#include "base/buf.h"

/* A picture, and what is known about it. */
struct frame {
    const char *picture; /* from picture_write; NULL leaves it out */
    int64_t at_ms;       /* the time that it assumes */
    const char *version; /* which a live page asks with; NULL for a page that stands still */
    const char *problem; /* why it may be out of date, or NULL */
};

void frame_write_json(struct buf *out, const struct frame *frame);
void frame_write_html(struct buf *out, const struct frame *frame);
