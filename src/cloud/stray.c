#include "cloud/stray.h"

#include "base/text.h"
#include "model/names.h"
#include "model/spec_hash.h"

bool claim_may_have_stray(const struct node_claim *claim)
{
    return text_empty(claim->provider_id) &&
           labels_get_text(claim->annotations, ANNOTATION_POOL_HASH) &&
           !labels_get_text(claim->annotations, ANNOTATION_SEATS);
}
