/* The lines of Prometheus's text format. */
#pragma once

#include "base/buf.h"

/* The two comments that open a family. */
void exposition_header(struct buf *out, const char *name, const char *type, const char *help);

/* Adds name="value" to a list of labels. */
void exposition_label(struct buf *labels, const char *name, const char *value);
void exposition_number_label(struct buf *labels, const char *name, double value);

/* `suffix` follows the name, as "_sum" does. It and `labels` may be empty. */
void exposition_sample(struct buf *out, const char *name, const char *suffix, const char *labels,
                       double value);
