/* A client of the scripted AWS, with a home folder and a log, for the tests of cloud/aws/api. */
#pragma once

#include "support/fake_aws.h"
#include "support/test.h"

struct api_rig {
    struct fake_platform *fake;
    struct fake_aws *aws;
    struct aws_client *client; /* made by the first call */
    struct arena arena;
    char *home;
    struct log log;
    char *log_text;
    size_t log_length;
};

struct api_outcome {
    struct operation *call;
    struct buf *pages; /* the bodies, as compact JSON, one after another */
    struct error error;
    char code[128];
    bool ended;
};

int api_rig_setup(void **state);
int api_rig_teardown(void **state);

#define API_TEST(test) cmocka_unit_test_setup_teardown(test, api_rig_setup, api_rig_teardown)

#define NO_KEYS "AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY= "

/* "A=1 B= C=x": an empty value unsets. The next call makes a new client. */
void api_set(struct api_rig *rig, const char *assignments);

/* Writes a file under the home folder, and returns its path. */
const char *api_write(struct api_rig *rig, const char *name, const char *text);

/* `parameters` is YAML, or NULL. The outcome lasts as long as the rig. */
struct api_outcome *api_start(struct api_rig *rig, struct aws_request request,
                              const char *parameters);

/* api_start, then runs until the call ends. */
struct api_outcome *api_call(struct api_rig *rig, struct aws_request request,
                             const char *parameters);

/* Why no client can be made. */
const char *api_refusal(struct api_rig *rig);
const char *api_log(struct api_rig *rig);
