/* Karpenter's instances name their claim only once their Node has registered. A stray is one that
 * it launched, and did not live to record on the claim. */
#pragma once

#include "model/node.h"

/* Whether Karpenter made the claim, and has recorded no instance on it. */
bool claim_may_have_stray(const struct node_claim *claim);
