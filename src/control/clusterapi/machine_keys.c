#include "control/clusterapi/machine_keys.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/capi/object.h"
#include "model/labels.h"

#define NODE_DOMAIN "node." CAPI_GROUP

bool key_patterns_add(struct key_patterns *patterns, const char *pattern, struct error *err)
{
    for (const char *at = strchr(pattern, '\\'); at && at[1]; at = strchr(at + 2, '\\'))
        if (isalnum((unsigned char)at[1]))
            return error_set(err, ERROR_USAGE,
                             "%s: \\%c is not supported; use a class such as [0-9]", pattern,
                             at[1]);

    regex_t *regex = NEW(regex_t);

    if (regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB) != 0) {
        free(regex);
        return error_set(err, ERROR_USAGE, "%s is not a POSIX extended regular expression",
                         pattern);
    }
    vec_push(&patterns->list, regex);
    return true;
}

static void key_patterns_done(struct key_patterns *patterns)
{
    VEC_EACH(regex, &patterns->list) {
        regfree(*regex);
        free(*regex);
    }
    vec_done(&patterns->list);
}

void machine_keys_done(struct machine_keys *keys)
{
    key_patterns_done(&keys->labels);
    key_patterns_done(&keys->annotations);
}

static bool matches(const struct key_patterns *patterns, const char *key)
{
    VEC_EACH(regex, &patterns->list)
        if (regexec(*regex, key, 0, NULL, 0) == 0)
            return true;
    return false;
}

bool machine_shares_label(const struct machine_keys *keys, const char *key)
{
    return label_key_in_domain(key, NODE_DOMAIN) ||
           label_key_in_domain(key, "node-restriction.kubernetes.io") ||
           text_starts_with(key, "node-role.kubernetes.io/") ||
           (keys && matches(&keys->labels, key));
}

bool machine_shares_annotation(const struct machine_keys *keys, const char *key)
{
    return label_key_in_domain(key, NODE_DOMAIN) || (keys && matches(&keys->annotations, key));
}
