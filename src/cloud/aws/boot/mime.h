/* MIME multipart archives (RFC 2046), as cloud-init and nodeadm read them. Lines end in LF. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

struct mime_archive {
    struct arena arena;
    VEC(const char *) parts; /* each is headers, an empty line and a body */
};

void mime_archive_done(struct mime_archive *archive);

#define SCOPED_MIME_ARCHIVE(name) CLEANUP(mime_archive_done) struct mime_archive name = {0}

/* Whether the text opens with a MIME header. */
bool mime_is_message(const char *text);

/* Adds a message's parts with their own headers, or the message itself if it is not multipart. */
MUST_CHECK bool mime_add_message(struct mime_archive *archive, const char *text, struct error *err);

void mime_add_part(struct mime_archive *archive, const char *media_type, const char *body);

/* Appends the archive, with a boundary that no part contains. */
void mime_write(const struct mime_archive *archive, struct buf *out);
