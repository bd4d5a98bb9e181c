/* A question that is asked again and again, and the errands that answer it. An answer stands until
 * another replaces it or the question changes: failing to ask loses nothing. */
#pragma once

#include "cloud/aws/context.h"
#include "net/pace.h"

struct inquiry;

/* One attempt at an answer. The first member of a struct from errand_new. */
struct errand {
    struct arena arena;
    struct aws *aws;
    const struct json *question;
    struct inquiry *inquiry;
    struct operation *call; /* the one in flight, or NULL */
    struct timer timer;

    /* Its outcome, as in struct inquiry. */
    struct json *answer;
    const char *refusal;
    struct error error;
};

/* Starts an errand, which may end at once. */
typedef void ask_fn(struct inquiry *inquiry);

struct inquiry {
    struct aws *aws;
    ask_fn *ask;
    int64_t period_ms; /* between answers, or NEVER_MS */
    void (*changed)(struct inquiry *inquiry);
    void *context;

    struct json *question; /* NULL while there is none */
    struct json *answer;   /* NULL if there is none yet, or the answer is no */
    const char *refusal;   /* a condition's reason, if the answer is no */
    struct error error;    /* why it is no, or why the last errand failed */
    bool fresh;            /* the last errand brought `answer` */
    bool wavering;         /* it lists other IDs than the answer before it */

    struct errand *errand;
    struct timer timer;
    struct backoff backoff;
};

/* `changed` is called after each errand, from the loop. */
void inquiry_init(struct inquiry *inquiry, struct aws *aws, ask_fn *ask, int64_t period_ms,
                  void (*changed)(struct inquiry *inquiry), void *context);
void inquiry_done(struct inquiry *inquiry);

/* Does nothing if the question is the same. Otherwise forgets all, and asks unless it is NULL. */
void inquiry_pose_take(struct inquiry *inquiry, struct json *question);

/* Asks again now. Until the errand ends, the answer stands but is not fresh. */
void inquiry_repeat(struct inquiry *inquiry);

/* Holds its answer against one that another process was given: it wavers if they differ. */
void inquiry_compare(struct inquiry *inquiry, const struct json *earlier);

/* Whether it has a question, and neither an answer nor an error yet. */
bool inquiry_is_open(const struct inquiry *inquiry);

/* A zeroed struct of `size` bytes, which the inquiry owns. */
void *errand_new(struct inquiry *inquiry, size_t size);

/* Each of these replaces the errand's call, and passes the errand as the context. */
void errand_call(struct errand *errand, const struct aws_request *request, aws_reply_fn *done);
void errand_wait(struct errand *errand, int64_t delay_ms, timer_fn *resume);

/* Each of these ends the errand. `answer` is copied, and `reason` is a constant. */
void errand_answer(struct errand *errand, const struct json *answer);
void errand_succeed(struct errand *errand);
void errand_refuse(struct errand *errand, const char *reason, const char *format, ...) PRINTF(3, 4);
void errand_fail(struct errand *errand, const struct error *err);

/* An empty array or object that lasts as long as the errand. */
struct json *errand_array(struct errand *errand);
struct json *errand_object(struct errand *errand);

/* The string at a dotted path, or "". */
static inline const char *text_at(const struct json *object, const char *path)
{
    return json_string_or(json_at(object, path), "");
}
