/* libFuzzer's entry points. $TENON_FUZZ_TARGET picks the target and $TENON_FUZZ_SECONDS ends the
 * run. Limits are on processor time, so a busy machine neither shortens a run nor fails it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "base/text.h"
#include "fuzz.h"
#include "mutate.h"

#define INPUT_SECONDS 10

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *bytes, size_t length, const uint8_t *other,
                                 size_t other_length, uint8_t *out, size_t room, unsigned seed);

static const struct fuzz_target *target = FUZZ_TARGETS;

/* libFuzzer takes SIGUSR1 as a request to print its figures and stop. */
static void stop_after(int64_t seconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t timer = NULL;

    if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) != 0 ||
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {seconds}}, NULL) != 0)
        abort();
}

/* Aborting makes libFuzzer keep the input and print the stack. */
static void on_stall(int number)
{
    abort();
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    const char *name = getenv("TENON_FUZZ_TARGET");
    const char *limit = getenv("TENON_FUZZ_SECONDS");
    int64_t seconds = 0;

    while (target->name && !text_equal(target->name, name))
        target++;
    if (!target->name) {
        fprintf(stderr, "TENON_FUZZ_TARGET must name a folder of tests/fuzz/inputs\n");
        exit(2);
    }
    if (limit && text_to_int(limit, &seconds))
        stop_after(seconds);
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_stall}, NULL);
    fuzz_setup();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {INPUT_SECONDS}}, NULL);
    fuzz_run(target, bytes, length);
    return 0;
}

static size_t deliver(const struct json *documents, uint8_t *out, size_t room)
{
    SCOPED_BUF(text);

    JSON_EACH(document, documents) {
        json_write(&text, document);
        buf_add_char(&text, '\n');
    }
    if (text.length > room)
        return 0;
    memcpy(out, buf_text(&text), text.length);
    return text.length;
}

static struct json *documents_of(const uint8_t *bytes, size_t length)
{
    SCOPED_BUF(text);

    if (target->form != FUZZ_DOCUMENTS)
        return NULL;
    buf_add(&text, bytes, length);
    return fuzz_parse_documents(buf_text(&text), length);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed)
{
    AUTO_JSON struct json *documents = documents_of(bytes, length);

    if (!json_first(documents))
        return LLVMFuzzerMutate(bytes, length, room);
    mutate_value(documents, &(struct rng){seed});
    return deliver(documents, bytes, room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *bytes, size_t length, const uint8_t *other,
                                 size_t other_length, uint8_t *out, size_t room, unsigned seed)
{
    AUTO_JSON struct json *documents = documents_of(bytes, length);
    AUTO_JSON struct json *donor = documents_of(other, other_length);

    if (!json_first(documents) || !json_first(donor))
        return 0;
    mutate_by_graft(documents, donor, &(struct rng){seed});
    return deliver(documents, out, room);
}
