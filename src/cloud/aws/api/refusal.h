/* What a response other than a success means. */
#pragma once

#include "net/http.h"

struct aws_refusal {
    struct error error; /* of a kind that struct aws_reply lists */
    char code[128];
    bool blames_signer; /* fresh credentials or a corrected clock may help */
};

/* AWS quotes requests in some messages: a message ends before any of `secrets`. Any of them
 * may be NULL. */
void aws_refusal_read(const struct http_response *response, const char *const *secrets,
                      size_t secret_count, struct aws_refusal *out);
