/* Requests as bytes, and successful replies as values. */
#pragma once

#include "cloud/aws/api/services.h"
#include "cloud/aws/api/sign.h"

/* `endpoint` has no final slash. */
struct aws_message aws_encode(struct arena *arena, const struct aws_request *request,
                              const char *endpoint);

/* An object, or NULL with ERROR_UNKNOWN. */
MUST_CHECK struct json *aws_decode(const struct aws_request *request, const struct buf *body,
                                   struct error *err);

/* What asks for the page after this one, or NULL. */
const char *aws_page_token(enum aws_service service, const struct json *body);
