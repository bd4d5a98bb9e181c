/* A cluster on simulated time whose API server is the test: it takes each request and answers. */
#pragma once

#include "kube/call.h"
#include "support/fake_platform.h"
#include "support/test.h"

struct script {
    struct fake_platform *fake;
    struct kube_cluster *cluster;
    VEC(struct fake_exchange *) arrived;
    uint32_t taken;
    struct buf trace;        /* the test's own */
    struct kube_reply reply; /* the latest, without its object */
    int replies;
};

/* For cmocka. The cluster has no credentials and no limits. */
int script_setup(void **state);
int script_teardown(void **state);

#define SCRIPTED_TEST(name) cmocka_unit_test_setup_teardown(name, script_setup, script_teardown)

/* Replaces the cluster. `config` may be NULL. */
void script_connect(struct script *script, struct kube_config *config,
                    struct kube_cluster_options options);

/* Runs until the next request, which must begin like "GET /api/v1/pods?limit=500". */
struct fake_exchange *script_expect(struct script *script, const char *start);

/* Runs for a while, in which no request may arrive. */
void script_expect_silence(struct script *script, int64_t duration_ms);

/* In these two, single quotes stand for double ones. Both let the client receive what is sent. */
void script_send(struct script *script, struct fake_exchange *exchange, const char *text);
void script_answer(struct script *script, struct fake_exchange *exchange, int status,
                   const char *body);

/* Fails unless the request's body contains `part`, written with single quotes. */
void assert_body_has(const struct fake_exchange *exchange, const char *part);

/* A kube_reply_fn whose context is the script. */
void script_note_reply(void *script, const struct kube_reply *reply);
