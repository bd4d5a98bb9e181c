#include "net/dial.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/crypto.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define CONNECT_TIMEOUT_MS 10000L
#define KEEPALIVE_SECONDS 10L
#define UNACKNOWLEDGED_MS 30000 /* after which the kernel gives a connection up */

static int tune_socket(void *context, curl_socket_t socket, curlsocktype purpose)
{
    unsigned timeout_ms = UNACKNOWLEDGED_MS;

    (void)context, (void)purpose;
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout_ms, sizeof(timeout_ms));
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
}

static bool set_pem(CURL *easy, CURLoption option, const char *pem)
{
    struct curl_blob blob = {(void *)pem, pem ? strlen(pem) : 0, CURL_BLOB_COPY};

    return !pem || curl_easy_setopt(easy, option, &blob) == CURLE_OK;
}

static bool set_trust(CURL *easy, const struct http_connection *connection, struct error *err)
{
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, connection->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, connection->insecure ? 0L : 2L);
    if (connection->ca_pem) { /* or curl would trust the system's authorities as well */
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    if (!set_pem(easy, CURLOPT_CAINFO_BLOB, connection->ca_pem) ||
        !set_pem(easy, CURLOPT_SSLCERT_BLOB, connection->certificate_pem) ||
        !set_pem(easy, CURLOPT_SSLKEY_BLOB, connection->key_pem))
        return error_set(err, ERROR_UNREACHABLE, "libcurl cannot take certificates from memory");
    return true;
}

static bool is_loopback(const char *host)
{
    struct in_addr address;

    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
    return text_equal(host, "localhost") || text_equal(host, "[::1]");
}

/* As in Go, the environment's proxy is not for loopback, and a named one is for everything. */
static void set_proxy(CURL *easy, const char *proxy_url, const char *host)
{
    if (!proxy_url && !is_loopback(host))
        return;
    curl_easy_setopt(easy, CURLOPT_PROXY, proxy_url ? proxy_url : "");
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
}

/* Curl verifies the URL's host. So the name goes there, and the connection to the real host. */
static bool set_server_name(CURL *easy, CURLU *url, const char *host, const char *name,
                            struct curl_slist **route)
{
    AUTO_FREE char *rule = xprintf("::%s:", host);

    *route = curl_slist_append(NULL, rule);
    if (!*route)
        abort();
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, *route);
    return curl_url_set(url, CURLUPART_HOST, name, 0) == CURLUE_OK;
}

static bool set_url(CURL *easy, const struct http_request *request, struct curl_slist **route,
                    struct error *err)
{
    const char *name = request->connection.server_name;
    CURLU *url = curl_url();
    char *host = NULL;
    char *text = NULL;
    bool valid = url &&
                 curl_url_set(url, CURLUPART_URL, request->url, CURLU_PATH_AS_IS) == CURLUE_OK &&
                 curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                 (!name || set_server_name(easy, url, host, name, route)) &&
                 curl_url_get(url, CURLUPART_URL, &text, 0) == CURLUE_OK;

    if (valid) {
        curl_easy_setopt(easy, CURLOPT_URL, text);
        set_proxy(easy, request->connection.proxy_url, host);
    }
    curl_free(text);
    curl_free(host);
    curl_url_cleanup(url);
    return valid || error_set(err, ERROR_UNREACHABLE, "the URL or the server name is not valid");
}

bool dial_prepare(CURL *easy, const struct http_request *request, struct curl_slist **route,
                  struct error *err)
{
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Or cancelling a request would hold up the loop until its name has been looked up. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, tune_socket);
    return set_url(easy, request, route, err) && set_trust(easy, &request->connection, err);
}

bool dial_shares_our_tls(void)
{
    AUTO_FREE char *ours = xprintf("OpenSSL/%s", OpenSSL_version(OPENSSL_VERSION_STRING));

    return text_equal(curl_version_info(CURLVERSION_NOW)->ssl_version, ours);
}
