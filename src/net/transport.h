/* Within net: the real loop's HTTP client, on libcurl's multi interface. */
#pragma once

#include "net/pool.h"

struct operation *transport_start(struct pools *pools, const struct http_request *request,
                                  const struct http_handler *handler, void *context);
