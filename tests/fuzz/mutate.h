/* Changes to documents that leave them well formed. Changing their bytes would seldom get past the
 * JSON and YAML libraries, which are not instrumented. */
#pragma once

#include "base/rng.h"
#include "codec/json.h"

/* libFuzzer's own mutation of bytes. Returns the new length. */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);

/* Changes, removes, repeats or renames one value within `root`, which must have a member. */
void mutate_value(struct json *root, struct rng *rng);

/* Copies a value of `donor`, which must have a member, to a like place in `root`, if it has one. */
void mutate_by_graft(struct json *root, struct json *donor, struct rng *rng);
