/* pier-jobs: runs a program once for each item, several at a time, under one deadline.
 *
 * The exit status is 0 if every job succeeded, 1 if a job failed, 2 for a bad command line, and 3
 * if the run was cut short, for example by the deadline or by Ctrl-C. */
#include <pier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PARALLEL = 256, MAX_SECONDS = 1000000 };

static const char usage[] =
    "usage: pier-jobs PARALLEL SECONDS PROGRAM [ARGUMENT...] ::: [ITEM...]\n";

/* The tasks share this without a lock, because only one of them runs at a time. */
typedef struct batch {
    long parallel, seconds;
    const char **command; /* the program and its arguments, a slot for the item, and NULL */
    size_t slot;
    char **items; /* the items that no worker has taken, up to a NULL */
    pier_stream *errors;
    bool has_failure;
} batch;

/* With fprintf(), a full pipe would block the loop, and a closed pipe would end the process. Either
 * would leave the jobs running without their deadline. `item` may be NULL. */
static void report(batch *self, const char *item, const char *problem)
{
    const char *parts[] = {"pier-jobs: ", item ? item : "", item ? ": " : "", problem, "\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        pier_write_copy(self->errors, parts[i], strlen(parts[i]), NULL, NULL);
    self->has_failure = true;
}

/* A cancelled wait leaves the process running. So kill the process and its descendants, and wait
 * for the process again. Without the shield, that second wait would fail at once. */
static const char *stop(pier_task *task, pier_process *process)
{
    pier_status status = pier_process_kill_tree(process, PIER_SIGNAL_KILL);
    bool was_shielded = pier_task_shield(task, true);
    if (status == PIER_OK)
        status = PIER_AWAIT_WITHIN(task, 5 * PIER_SECOND, pier_process_wait, process)->status;
    pier_task_shield(task, was_shielded);
    return status == PIER_OK ? "killed" : "could not be killed";
}

static void run_job(pier_task *task, batch *self, const char *item)
{
    char text[PIER_LINE_SIZE];
    const pier_spawn_opts *opts =
        PIER_OPTS(pier_spawn_opts, .flags = PIER_SPAWN_TREE, .input.to = PIER_TO_NOTHING);
    self->command[self->slot] = item; /* pier_spawn() copies it before another task can run */
    const pier_result *result =
        PIER_AWAIT(task, pier_spawn, pier_task_loop(task), self->command, opts);
    if (result->status != PIER_OK) {
        report(self, item, pier_format_result(result, text, sizeof text));
        return;
    }
    pier_process *process = result->process;
    result = PIER_AWAIT(task, pier_process_wait, process);
    if (result->status != PIER_OK) {
        report(self, item, stop(task, process));
    } else if (result->exit_code != 0) {
        snprintf(text, sizeof text, "exit status %lld", (long long)result->exit_code);
        report(self, item, text);
    }
    pier_process_close(process, NULL, NULL);
}

static pier_status work(pier_task *task, void *argument)
{
    batch *self = argument;
    while (*self->items && pier_task_status(task) == PIER_OK)
        run_job(task, self, *self->items++);
    return PIER_OK;
}

/* The number of workers is the bound on the number of processes. */
static pier_status run_workers(pier_task *task, void *argument)
{
    const batch *self = argument;
    for (long i = 0; i < self->parallel; i++)
        pier_task_start_child(task, work, argument); /* the wait reports a failure to start */
    return pier_task_wait_all(task)->status;
}

static pier_status wait_for_signal(pier_task *task, void *trap)
{
    pier_status status = PIER_AWAIT(task, pier_trap_wait, trap)->status;
    return status == PIER_OK ? PIER_CANCELLED : status;
}

static pier_status run_batch(pier_task *task, void *argument)
{
    const batch *self = argument;
    static const int signals[] = {PIER_SIGNAL_INTERRUPT, PIER_SIGNAL_TERMINATE};
    pier_trap *trap;
    pier_status status = pier_trap_open(pier_task_loop(task), signals, 2, &trap);
    if (status != PIER_OK)
        return status;
    pier_task_own(task, trap);
    pier_task_timeout(task, self->seconds * PIER_SECOND);
    pier_task_start_child(task, wait_for_signal, trap);
    pier_task_start_child(task, run_workers, argument);
    return pier_task_wait_first(task)->status; /* a child that could not start has ended first */
}

static pier_status run_and_report(pier_loop *loop, batch *self)
{
    char text[PIER_LINE_SIZE];
    pier_stream_set_cap(self->errors, PIER_NO_CAP); /* there is at most one line for each item */
    pier_result result = *PIER_RUN(loop, pier_task_start, loop, NULL, run_batch, self);
    while (*self->items)
        report(self, *self->items++, "not started");
    if (result.status != PIER_OK)
        report(self, NULL, pier_format_result(&result, text, sizeof text));
    PIER_RUN(loop, pier_drain, self->errors, 0);
    return result.status;
}

/* Returns the decimal number in `text`, or 0 if it is not a number from 1 to `most`. */
static long number(const char *text, long most)
{
    long value = text[strspn(text, "0123456789")] ? 0 : strtol(text, NULL, 10);
    return value <= most ? value : 0;
}

static bool parse_arguments(batch *self, int argc, char **argv)
{
    int separator = 3;
    while (separator < argc && strcmp(argv[separator], ":::") != 0)
        separator++;
    if (separator == 3 || separator >= argc)
        return false;
    self->parallel = number(argv[1], MAX_PARALLEL);
    self->seconds = number(argv[2], MAX_SECONDS);
    self->slot = (size_t)separator - 3;
    self->items = argv + separator + 1;
    return self->parallel && self->seconds;
}

int main(int argc, char **argv)
{
    batch self = {0};
    if (!parse_arguments(&self, argc, argv)) {
        bool help = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs(usage, help ? stdout : stderr);
        return help ? 0 : 2;
    }
    pier_loop *loop = NULL;
    self.command = calloc(self.slot + 2, sizeof *self.command);
    pier_status status = self.command ? pier_loop_new(NULL, &loop) : PIER_NO_MEMORY;
    if (status == PIER_OK)
        status = pier_stdio(loop, PIER_STDERR, &self.errors);
    /* Without a standard error, `errors` stays NULL, and pier refuses the reports. */
    if (status == PIER_OK || status == PIER_CLOSED) {
        memcpy(self.command, argv + 3, self.slot * sizeof *self.command);
        status = run_and_report(loop, &self);
    } else {
        fprintf(stderr, "pier-jobs: %s\n", pier_status_message(status));
    }
    pier_loop_free(loop);
    free(self.command);
    return status != PIER_OK ? 3 : self.has_failure ? 1 : 0;
}
