/* Merging kubeconfigs, and resolving a context to a config. */
#pragma once

#include "base/vec.h"
#include "kube/config.h"

/* The first document to define a name, or the current context, wins. Zeroed, it is empty. */
struct kubeconfig {
    struct arena arena;
    VEC(struct kubeconfig_document) documents;
};

void kubeconfig_done(struct kubeconfig *merged);

MUST_CHECK bool kubeconfig_add_file(struct kubeconfig *merged, const char *path, struct error *err);

/* Adds the first of: `path`, `path_list`, ~/.kube/config. */
MUST_CHECK bool kubeconfig_add_sources(struct kubeconfig *merged,
                                       const struct kube_config_sources *sources,
                                       struct error *err);

/* Calls `visit` with the name of each context, as often as it is defined. */
void kubeconfig_each_context(const struct kubeconfig *merged,
                             void (*visit)(void *context, const char *name), void *context);

/* Text may name no file and no program. */
MUST_CHECK bool kubeconfig_add_text(struct kubeconfig *merged, const char *text, size_t length,
                                    struct error *err);

/* `context` is NULL or "" for the current one. Returns NULL on an error. */
MUST_CHECK struct kube_config *kubeconfig_resolve(const struct kubeconfig *merged,
                                                  const char *context, struct error *err);
