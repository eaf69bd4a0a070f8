/* pier_spawn(): checks and copies the arguments on the loop's thread, and then starts the child
 * process on the thread pool. */
#include "base/opts.h"
#include "base/path.h"
#include "base/pin.h"
#include "loop/fork.h"
#include "process/command.h"
#include "process/process.h"
#include "stream/lifecycle.h"

#include <stdlib.h>
#include <string.h>

enum {
    KNOWN_FLAGS =
        PIER_SPAWN_TREE | PIER_SPAWN_DETACHED | PIER_SPAWN_HIDDEN | PIER_SPAWN_CLEAR_ENVIRONMENT
};

/* The state of a spawn. `base.path` is the program's name, and `base.other` is the child's working
 * directory. */
typedef struct spawn_op {
    pier__work_op base;
    pier__command command;
    char **changes; /* the changes to the environment */
    void *copies;   /* the memory that `command` and `changes` point into */
    char *inherited;
    pier_process *process;
    pier_stream *pipes[3];
    pier__close_on_fork close_on_fork[3]; /* for the pipes, until after_work() runs */
} spawn_op;

static pier_status run(pier__work *work)
{
    spawn_op *self = PIER__CONTAINER_OF(work, spawn_op, base.work);
    pier__caller *caller = &work->caller;
    pier__command *command = &self->command;
    char *program = NULL;
    char *pwd = NULL;
    pier_status status =
        pier__find_program(caller, self->base.path, self->base.other, self->inherited, &program);
    bool clears = command->flags & PIER_SPAWN_CLEAR_ENVIRONMENT;
    if (status == PIER_OK && !clears)
        status = pier__correct_pwd(caller, self->base.other, self->inherited, &pwd);
    if (status == PIER_OK) {
        const pier__process_calls *system = pier__system_of(caller)->processes;
        command->program = program;
        command->environment =
            pier__make_environment(system, self->inherited, clears, pwd, self->changes);
        if (!command->environment)
            status = PIER_NO_MEMORY;
        else if (pier__is_cancelled(caller))
            status = PIER_CANCELLED;
        else
            status = system->spawn(caller, &self->process->base.large, command, &self->process->id);
    }
    for (int which = PIER_STDIN; which <= PIER_STDERR; which++) {
        if (status == PIER_OK && command->pipes[which])
            pier__close_on_fork_begin(&self->close_on_fork[which], caller, command->pipes[which]);
    }
    free(command->environment);
    free(pwd);
    free(program);
    return status;
}

static pier_status after_work(pier__work_op *base, pier_status status)
{
    spawn_op *self = PIER__CONTAINER_OF(base, spawn_op, base);
    self->process = pier__handle_open_or_free(self->process, status);
    for (int which = PIER_STDIN; which <= PIER_STDERR; which++) {
        pier__close_on_fork_end(&self->close_on_fork[which]);
        self->pipes[which] = pier__handle_open_or_free(self->pipes[which], status);
    }
    return status;
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const spawn_op *self = op->data;
    result->process = self->process;
    result->pipes = self->process ? self->pipes : NULL;
}

static void release(pier__op *op)
{
    spawn_op *self = op->data;
    free(self->inherited);
    pier__pooled_free(self->copies);
}

static void describe(const pier__op *op, pier__subject *subject)
{
    subject->text = ((const spawn_op *)op->data)->base.path;
}

static const pier__work_op_type spawn_type = {
    .op = {pier__work_op_interrupt, fill_result, release, sizeof(spawn_op), .name = "spawn",
           .describe = describe},
    .run = run,
    .after_work = after_work,
    .lane = PIER__SPAWN_LANE,
};

/* A bump allocator for the copies. The copying code runs twice: first with a NULL `start`, to
 * measure the size, and then with the allocated memory. */
typedef struct arena {
    char *start;
    size_t used;
} arena;

static void *arena_copy(arena *self, const void *data, size_t size, size_t alignment)
{
    self->used += (alignment - self->used % alignment) % alignment;
    char *at = self->start ? self->start + self->used : NULL;
    self->used += size;
    return at && data ? memcpy(at, data, size) : at;
}

static char **arena_copy_list(arena *self, const char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    char **copy = arena_copy(self, NULL, (count + 1) * sizeof *copy, sizeof *copy);
    for (size_t i = 0; i <= count; i++) {
        char *text = i < count ? arena_copy(self, list[i], strlen(list[i]) + 1, 1) : NULL;
        if (copy)
            copy[i] = text;
    }
    return copy;
}

static bool names_a_file(const pier_redirect *redirect)
{
    return redirect->to == PIER_TO_FILE || redirect->to == PIER_TO_FILE_END;
}

static void copy_command(arena *memory, spawn_op *self, const char *const *arguments,
                         const pier_spawn_opts *opts)
{
    pier__command *command = &self->command;
    *command = (pier__command){
        .directory = self->base.other,
        .flags = opts->flags,
        .redirects = {opts->input, opts->output, opts->errors},
        .extra_count = opts->extra_count,
    };
    command->extras = arena_copy(memory, opts->extras, opts->extra_count * sizeof *opts->extras,
                                 sizeof *opts->extras);
    command->arguments = arena_copy_list(memory, arguments);
    self->changes = arena_copy_list(memory, opts->environment);
    for (pier_redirect *each = command->redirects; each < command->redirects + 3; each++)
        each->path =
            names_a_file(each) ? arena_copy(memory, each->path, strlen(each->path) + 1, 1) : NULL;
}

static pier_status prepare(spawn_op *self, const char *const *arguments,
                           const pier_spawn_opts *opts)
{
    pier_loop *loop = self->base.loop;
    arena memory = {0};
    copy_command(&memory, self, arguments, opts);
    self->copies = pier__pooled_alloc(loop->buffers, memory.used);
    if (!self->copies)
        return PIER_NO_MEMORY;
    copy_command(&(arena){self->copies}, self, arguments, opts);

    for (int which = PIER_STDIN; which <= PIER_STDERR; which++) {
        if (self->command.redirects[which].to != PIER_TO_PIPE)
            continue;
        self->pipes[which] = pier__pipe_end_new(loop, which != PIER_STDIN);
        if (!self->pipes[which])
            return PIER_NO_MEMORY;
        self->command.pipes[which] = &self->pipes[which]->endpoint;
    }
    /* Copy the environment now, because the application may change it after pier_spawn()
     * returns. */
    pier__caller caller = {loop->backend};
    const pier__process_calls *calls = loop->system->processes;
    pier_status status = calls ? calls->environment(&caller, &self->inherited) : PIER_UNSUPPORTED;
    if (status == PIER_OK)
        status = pier__process_new(loop, &self->process);
    if (status == PIER_OK)
        self->process->has_tree = opts->flags & PIER_SPAWN_TREE;
    return status;
}

static pier_status check_redirect(const pier_redirect *redirect, int which)
{
    if (redirect->to > PIER_TO_OUTPUT || redirect->reserved)
        return PIER_UNSUPPORTED;
    if ((redirect->to == PIER_TO_OUTPUT && which != PIER_STDERR) ||
        (redirect->to == PIER_TO_FILE_END && which == PIER_STDIN) ||
        (names_a_file(redirect) && !redirect->path))
        return PIER_INVALID;
    return names_a_file(redirect) && !pier__path_size(redirect->path) ? PIER_LIMIT : PIER_OK;
}

/* Subtracts the size of a list's strings, with their terminators, from `*room`. Returns false if
 * the strings do not fit. */
static bool fits(const char *const *list, size_t *room)
{
    for (; list && *list; list++) {
        const char *end = memchr(*list, '\0', *room);
        if (!end)
            return false;
        *room -= (size_t)(end - *list) + 1;
    }
    return true;
}

static pier_status check(const char *const *arguments, const pier_spawn_opts *opts)
{
    size_t room = PIER_MAX_COMMAND;
    if (opts->flags & ~(uint32_t)KNOWN_FLAGS)
        return PIER_UNSUPPORTED;
    if (opts->extra_count > PIER_MAX_EXTRAS || !fits(arguments, &room) ||
        !fits(opts->environment, &room))
        return PIER_LIMIT;
    if (opts->extra_count && !opts->extras)
        return PIER_INVALID;
    for (const char *const *change = opts->environment; change && *change; change++) {
        if (**change == '\0' || **change == '=')
            return PIER_INVALID;
    }
    pier_status status = check_redirect(&opts->input, PIER_STDIN);
    if (status == PIER_OK)
        status = check_redirect(&opts->output, PIER_STDOUT);
    return status == PIER_OK ? check_redirect(&opts->errors, PIER_STDERR) : status;
}

pier_op pier_spawn(pier_loop *loop, const char *const *arguments, const pier_spawn_opts *opts,
                   pier_cb *cb, void *user)
{
    pier_spawn_opts chosen;
    pier_status status = arguments && *arguments && cb
                             ? pier__opts_read(&chosen, sizeof chosen, opts)
                             : PIER_INVALID;
    if (status == PIER_OK)
        status = check(arguments, &chosen);
    spawn_op *self;
    if (status == PIER_OK)
        status = pier__work_op_new(loop, &spawn_type, chosen.program ? chosen.program : *arguments,
                                   chosen.directory, cb, user, &self);
    if (status != PIER_OK)
        return status;
    pier__pin_self(); /* the reaper thread may outlive every loop */
    status = prepare(self, arguments, &chosen);
    if (status == PIER_OK)
        return pier__work_op_start(&self->base);
    return pier__op_refuse(loop, self->base.op, after_work(&self->base, status));
}
