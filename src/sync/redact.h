/* Objects cut down to what a plan reads, so that they can leave the cluster. */
#pragma once

#include "codec/json.h"

/* Removes every field that is not on the allow-list of the object's kind. Of a kind without one,
 * only the metadata's allowed fields stay. */
void redact(struct json *object);
