/* Resolving amiSelectorTerms. */
#pragma once

#include "cloud/aws/class/inquiry.h"

/* The question is {"terms"}, and with an alias "kubernetes", the version, or else "error", why that
 * is unknown. The answer is status.amis. */
void ask_images(struct inquiry *inquiry);
