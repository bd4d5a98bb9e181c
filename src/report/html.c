#include "report/html.h"

#include <openssl/sha.h>
#include <string.h>

#include "base/base64.h"

extern const char web_page_html[], web_page_css[];
extern const char web_picture_js[], web_dom_js[], web_table_js[], web_summary_js[], web_nodes_js[],
    web_detail_js[], web_lists_js[], web_main_js[];

void frame_write_json(struct buf *out, const struct frame *frame)
{
    buf_printf(out, "{\"at\":%lld,\"version\":", (long long)frame->at_ms);
    buf_add_json_string(out, frame->version ? frame->version : "");
    buf_add_text(out, ",\"problem\":");
    buf_add_json_string(out, frame->problem ? frame->problem : "");
    buf_add_text(out, ",\"picture\":");
    buf_add_text(out, frame->picture ? frame->picture : "null");
    buf_add_char(out, '}');
}

/* JSON has "<" only within strings. Without it, no text can end the element that holds it. */
static void add_data(struct buf *out, const struct frame *frame)
{
    SCOPED_BUF(json);

    frame_write_json(&json, frame);

    const char *rest = buf_text(&json);

    for (const char *found; (found = strchr(rest, '<')); rest = found + 1) {
        buf_add(out, rest, (size_t)(found - rest));
        buf_add_text(out, "\\u003c");
    }
    buf_add_text(out, rest);
}

static void add_source(struct buf *out, const char *directive, const char *text)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];

    SHA256((const unsigned char *)text, strlen(text), digest);
    buf_printf(out, "; %s 'sha256-", directive);
    base64_encode(out, digest, sizeof(digest));
    buf_add_char(out, '\'');
}

/* The browser runs this script and this style sheet alone, and reaches no other origin. */
static void add_policy(struct buf *out, const char *script, bool live)
{
    buf_add_text(out, "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:");
    add_source(out, "script-src", script);
    add_source(out, "style-src", web_page_css);
    if (live)
        buf_add_text(out, "; connect-src 'self'");
}

/* Copies the template up to `slot`, and returns what follows that. */
static const char *advance(struct buf *out, const char *template, const char *slot)
{
    const char *found = strstr(template, slot);

    buf_add(out, template, (size_t)(found - template));
    return found + strlen(slot);
}

void frame_write_html(struct buf *out, const struct frame *frame)
{
    static const char *const scripts[] = {web_picture_js, web_dom_js,   web_table_js,
                                          web_summary_js, web_nodes_js, web_detail_js,
                                          web_lists_js,   web_main_js};
    SCOPED_BUF(script);

    for (size_t i = 0; i < LENGTH(scripts); i++)
        buf_add_text(&script, scripts[i]);

    const char *rest = advance(out, web_page_html, "@POLICY@");

    add_policy(out, buf_text(&script), frame->version);
    rest = advance(out, rest, "@STYLE@");
    buf_add_text(out, web_page_css);
    rest = advance(out, rest, "@DATA@");
    add_data(out, frame);
    rest = advance(out, rest, "@SCRIPT@");
    buf_add_text(out, buf_text(&script));
    buf_add_text(out, rest);
}
