/* Whether two versions of an object are the same in all that tenon keeps, but for the version.
 * Most updates in a quiet cluster are of that sort: a kubelet's report, or a container's restart.
 */
#pragma once

#include "model/object.h"

/* Only Pods and Nodes are compared; any other kind, and NULL, gives false. */
bool object_is_same(const struct object *a, const struct object *b);
