/* An errand's end is delivered by its timer, so that no caller is ever re-entered. */
#include "cloud/aws/class/inquiry.h"

#include "base/alloc.h"
#include "base/text.h"

static void end_errand(struct inquiry *inquiry)
{
    struct errand *errand = inquiry->errand;

    if (!errand)
        return;
    inquiry->errand = NULL;
    operation_free(errand->call);
    timer_stop(&errand->timer);
    json_free(errand->answer);
    arena_done(&errand->arena);
    free(errand);
}

static void start_errand(void *context)
{
    struct inquiry *inquiry = context;

    end_errand(inquiry);
    inquiry->ask(inquiry);
}

void inquiry_init(struct inquiry *inquiry, struct aws *aws, ask_fn *ask, int64_t period_ms,
                  void (*changed)(struct inquiry *inquiry), void *context)
{
    *inquiry = (struct inquiry){
        aws,     ask,     period_ms,
        changed, context, .backoff = {.first_ms = SECOND_MS, .limit_ms = MINUTE_MS}};
    timer_init(&inquiry->timer, aws->platform, start_errand, inquiry);
}

void inquiry_done(struct inquiry *inquiry)
{
    end_errand(inquiry);
    timer_stop(&inquiry->timer);
    json_free(inquiry->question);
    json_free(inquiry->answer);
    inquiry_init(inquiry, inquiry->aws, inquiry->ask, inquiry->period_ms, inquiry->changed,
                 inquiry->context);
}

void inquiry_pose_take(struct inquiry *inquiry, struct json *question)
{
    if (question && inquiry->question && json_equal(question, inquiry->question)) {
        json_free(question);
        return;
    }
    inquiry_done(inquiry);
    inquiry->question = question;
    inquiry_repeat(inquiry);
}

void inquiry_repeat(struct inquiry *inquiry)
{
    end_errand(inquiry);
    inquiry->fresh = false;
    if (inquiry->question)
        timer_after(&inquiry->timer, 0);
}

bool inquiry_is_open(const struct inquiry *inquiry)
{
    return inquiry->question && !inquiry->answer && !inquiry->error.kind;
}

void *errand_new(struct inquiry *inquiry, size_t size)
{
    struct errand *errand = xcalloc(1, size);

    errand->aws = inquiry->aws;
    errand->question = inquiry->question;
    errand->inquiry = inquiry;
    inquiry->errand = errand;
    return errand;
}

void errand_call(struct errand *errand, const struct aws_request *request, aws_reply_fn *done)
{
    operation_clear(&errand->call);
    errand->call = aws_call(errand->aws->client, request, done, errand);
}

void errand_wait(struct errand *errand, int64_t delay_ms, timer_fn *resume)
{
    operation_clear(&errand->call);
    timer_stop(&errand->timer);
    timer_init(&errand->timer, errand->aws->platform, resume, errand);
    timer_after(&errand->timer, delay_ms);
}

static bool same_ids(const struct json *a, const struct json *b)
{
    const struct json *other = json_first(b);

    JSON_EACH(item, a) {
        if (!text_equal(text_at(item, "id"), text_at(other, "id")))
            return false;
        other = json_next(other);
    }
    return !other;
}

void inquiry_compare(struct inquiry *inquiry, const struct json *earlier)
{
    inquiry->wavering |= !same_ids(earlier, inquiry->answer);
}

static void deliver(void *context)
{
    struct errand *errand = context;
    struct inquiry *inquiry = errand->inquiry;

    if (errand->answer || errand->refusal) {
        inquiry->wavering =
            (inquiry->answer || inquiry->refusal) && !same_ids(inquiry->answer, errand->answer);
        json_free(inquiry->answer);
        inquiry->answer = errand->answer;
        errand->answer = NULL;
    }
    inquiry->refusal = errand->refusal;
    inquiry->error = errand->error;
    inquiry->fresh = !errand->error.kind;
    end_errand(inquiry);
    if (inquiry->fresh)
        inquiry->backoff.failures = 0;
    timer_after(&inquiry->timer,
                inquiry->fresh ? inquiry->period_ms
                               : backoff_next_ms(&inquiry->backoff, &inquiry->aws->platform->rng));
    inquiry->changed(inquiry);
}

void errand_answer(struct errand *errand, const struct json *answer)
{
    errand->answer = json_copy(answer);
    errand_wait(errand, 0, deliver);
}

void errand_succeed(struct errand *errand)
{
    errand_answer(errand, errand_object(errand));
}

void errand_refuse(struct errand *errand, const char *reason, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *message = arena_vprintf(&errand->arena, format, arguments);

    va_end(arguments);
    errand->refusal = reason;
    error_set(&errand->error, ERROR_INVALID, "%s", message);
    errand_wait(errand, 0, deliver);
}

void errand_fail(struct errand *errand, const struct error *err)
{
    errand->error = *err;
    errand_wait(errand, 0, deliver);
}

struct json *errand_array(struct errand *errand)
{
    struct json *array = json_new_array();

    json_give(&errand->arena, array);
    return array;
}

struct json *errand_object(struct errand *errand)
{
    struct json *object = json_new_object();

    json_give(&errand->arena, object);
    return object;
}
