/* Resolving amiSelectorTerms. */
#pragma once

#include "cloud/aws/class/inquiry.h"

/* The question is {"terms"}, and with an alias "kubernetes", the version, or else "error", why that
 * is unknown. The answer is status.amis. */
void ask_images(struct inquiry *inquiry);

/* Given {"id", "name", "architecture", "created", "deprecates"} for each image found, returns
 * status.amis: the best image for each kind of instance type, the preferred first. `variants` has
 * the bits of enum image_variant by ID; an image that it lacks suits its whole architecture. */
struct json *images_choose(const struct json *found, const struct json *variants,
                           const char *windows_build, int64_t now_ms);
