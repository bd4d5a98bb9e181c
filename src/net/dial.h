/* Within net: how a curl handle reaches and trusts a request's server. */
#pragma once

#include <curl/curl.h>

#include "net/http.h"

/* `*route` starts as NULL. Free it, even after a failure, once the handle is gone. */
MUST_CHECK bool dial_prepare(CURL *easy, const struct http_request *request,
                             struct curl_slist **route, struct error *err);

/* Whether curl runs on the OpenSSL that tenon does, so that tenon may touch its TLS contexts. */
bool dial_shares_our_tls(void);
