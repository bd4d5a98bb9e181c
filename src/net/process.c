/* Reads a child's output until it ends, then polls for its exit, which needs no signal handler. */
#include "net/process.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/map.h"

#define REAP_POLL_MS 5

struct process {
    struct operation operation;
    process_done_fn *done;
    void *context;
    pid_t pid; /* 0 once it is reaped */
    struct event *readable;
    struct timer reap, deadline;
    size_t output_limit;
    struct buf output;
    struct error error;
};

static void close_pipe(struct process *process)
{
    if (!process->readable)
        return;

    int descriptor = event_get_fd(process->readable);

    event_free(process->readable);
    process->readable = NULL;
    close(descriptor);
}

static void end_process(struct process *process)
{
    close_pipe(process);
    timer_stop(&process->reap);
    timer_stop(&process->deadline);
    if (process->pid > 0) {
        kill(process->pid, SIGKILL);
        while (waitpid(process->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    process->pid = 0;
}

static void process_free(struct operation *operation)
{
    struct process *process = CONTAINER_OF(operation, struct process, operation);

    end_process(process);
    buf_done(&process->output);
    free(process);
}

static void report(struct process *process)
{
    CLEANUP(buf_done) struct buf output = process->output;
    struct error error = process->error;

    process->output = (struct buf){0};
    end_process(process);
    process->done(process->context, &output, error.kind == ERROR_NONE ? NULL : &error);
}

static void on_deadline(void *context)
{
    struct process *process = context;

    if (process->error.kind == ERROR_NONE)
        error_set(&process->error, ERROR_FAILED, "timed out");
    report(process);
}

static void reap(void *context)
{
    struct process *process = context;
    int status = 0;
    pid_t reaped = waitpid(process->pid, &status, WNOHANG);

    if (reaped == 0) {
        timer_after(&process->reap, REAP_POLL_MS);
        return;
    }
    process->pid = 0;
    if (reaped < 0)
        error_set(&process->error, ERROR_FAILED, "cannot wait for it: %s", strerror(errno));
    else if (WIFSIGNALED(status))
        error_set(&process->error, ERROR_FAILED, "ended by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status) != 0)
        error_set(&process->error, ERROR_FAILED, "exited with status %d", WEXITSTATUS(status));
    report(process);
}

static void on_readable(evutil_socket_t descriptor, short what, void *context)
{
    struct process *process = context;
    char bytes[16384];
    ssize_t length = read(descriptor, bytes, sizeof(bytes));

    (void)what;
    if (length < 0 && errno == EINTR)
        return;
    if (length <= 0) {
        close_pipe(process);
        reap(process);
    } else if (process->output.length + (size_t)length > process->output_limit) {
        error_set(&process->error, ERROR_FAILED, "printed over %zu bytes", process->output_limit);
        report(process);
    } else {
        buf_add(&process->output, bytes, (size_t)length);
    }
}

static char **merged_environment(struct arena *arena, const char *const *overrides)
{
    struct map *variables = map_new_in(arena);
    const char *const *lists[] = {(const char *const *)environ, overrides};
    VEC(char *) merged = {0};

    for (size_t i = 0; i < LENGTH(lists); i++)
        for (const char *const *variable = lists[i]; variable && *variable; variable++)
            map_entry_for(variables, *variable, strcspn(*variable, "="))->value = (void *)*variable;
    MAP_EACH(entry, variables)
        vec_push_in(arena, &merged, entry->value);
    vec_push_in(arena, &merged, NULL);
    return merged.items;
}

/* Returns an error number. */
static int spawn(const struct process_request *request, int output, pid_t *out_pid)
{
    SCOPED_ARENA(arena);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t ignored;

    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    int failure = posix_spawnp(out_pid, request->arguments[0], &actions, &attributes,
                               (char *const *)request->arguments,
                               merged_environment(&arena, request->environment));

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* Returns an error number. */
static int launch(struct process *process, struct loop *loop, const struct process_request *request)
{
    int ends[2];
    pid_t pid = 0;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    process->readable =
        event_new(loop_event_base(loop), ends[0], EV_READ | EV_PERSIST, on_readable, process);

    int failure = spawn(request, ends[1], &pid);

    close(ends[1]);
    if (failure)
        return failure;
    process->pid = pid;
    event_add(process->readable, NULL);
    return 0;
}

struct operation *process_start(struct loop *loop, const struct process_request *request,
                                process_done_fn *done, void *context)
{
    struct process *process = NEW(struct process);

    *process = (struct process){.operation = {process_free},
                                .done = done,
                                .context = context,
                                .output_limit = request->output_limit};
    timer_init(&process->reap, loop_platform(loop), reap, process);
    timer_init(&process->deadline, loop_platform(loop), on_deadline, process);

    int failure = launch(process, loop, request);

    if (failure)
        error_set(&process->error, failure == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED,
                  "cannot run it: %s", strerror(failure));
    timer_after(&process->deadline, failure ? 0 : request->timeout_ms);
    return &process->operation;
}
