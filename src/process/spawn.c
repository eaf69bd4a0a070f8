/* pier_spawn(): copies the arguments on the loop's thread, and then starts the child
 * process on the thread pool. */
#include "base/pin.h"
#include "loop/fork.h"
#include "process/command.h"
#include "process/process.h"
#include "process/spawn_opts.h"
#include "stream/lifecycle.h"

#include <stdlib.h>
#include <string.h>

/* The state of a spawn. `base.path` is the program's name, and `base.other` is the child's working
 * directory. */
typedef struct spawn_op {
    pier__work_op base;
    pier__command command;
    char **changes; /* the changes to the environment */
    void *copies;   /* the memory of the arrays and strings, here and in `command` */
    char *inherited;
    pier_process *process;
    pier__child_terminal *terminal;
    /* These arrays have an element for each of the command's streams. */
    pier_stream **pipes;
    pier__close_on_fork *close_on_fork; /* for the pipes, until after_work() runs */
} spawn_op;

/* Only a child that has changed its user can tell which files that user may run. */
static pier_status find_program(const spawn_op *self, pier__caller *caller, char **program)
{
    const pier__command *command = &self->command;
    const char *search_path =
        pier__search_path(pier__system_of(caller)->processes, self->inherited,
                          command->flags & PIER_SPAWN_CHILD_PATH ? command->environment : NULL);
    return command->flags & PIER_SPAWN_USER
               ? pier__list_program_paths(caller, self->base.path, search_path, program)
               : pier__find_program(caller, self->base.path, command->directory, search_path,
                                    program);
}

static pier_status run(pier__work *work)
{
    spawn_op *self = PIER__CONTAINER_OF(work, spawn_op, base.work);
    pier__caller *caller = &work->caller;
    const pier__process_calls *system = pier__system_of(caller)->processes;
    pier__command *command = &self->command;
    char *program = NULL;
    char *pwd = NULL;
    bool clears = command->flags & PIER_SPAWN_CLEAR_ENVIRONMENT;
    pier_status status =
        clears ? PIER_OK : pier__correct_pwd(caller, command->directory, self->inherited, &pwd);
    if (status == PIER_OK) {
        command->environment =
            pier__make_environment(system, self->inherited, clears, pwd, self->changes);
        status = command->environment ? find_program(self, caller, &program) : PIER_NO_MEMORY;
    }
    command->program = program;
    if (status == PIER_OK && pier__is_cancelled(caller))
        status = PIER_CANCELLED;
    if (status == PIER_OK)
        status = system->spawn(caller, &self->process->base.large, command, &self->process->id);
    for (size_t which = 0; status == PIER_OK && which < command->stream_count; which++) {
        if (command->pipes[which])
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
    for (size_t which = 0; self->copies && which < self->command.stream_count; which++) {
        pier__close_on_fork_end(&self->close_on_fork[which]);
        self->pipes[which] = pier__handle_open_or_free(self->pipes[which], status);
    }
    if (status != PIER_OK)
        pier__child_terminal_discard(self->terminal);
    return status;
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const spawn_op *self = op->data;
    result->process = self->process;
    result->pipes = self->process ? self->pipes : NULL;
    result->count = self->process ? self->command.stream_count : 0;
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
           .releases_result = true, .describe = describe},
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

/* Reserves zeroed memory for an array of pointers, or of structs that need no more alignment. */
static void *arena_array(arena *self, size_t count, size_t size)
{
    void *array = arena_copy(self, NULL, count * size, sizeof(void *));
    return array ? memset(array, 0, count * size) : NULL;
}

static char **arena_copy_list(arena *self, const char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    char **copy = arena_array(self, count + 1, sizeof *copy);
    for (size_t i = 0; i <= count; i++) {
        char *text = i < count ? arena_copy(self, list[i], strlen(list[i]) + 1, 1) : NULL;
        if (copy)
            copy[i] = text;
    }
    return copy;
}

static void copy_redirects(arena *memory, pier__command *command, const pier_spawn_opts *opts)
{
    command->redirects = arena_array(memory, command->stream_count, sizeof *command->redirects);
    for (size_t which = 0; which < command->stream_count; which++) {
        pier_redirect copy = *pier__redirect_of(opts, which);
        copy.path = pier__names_a_file(&copy)
                        ? arena_copy(memory, copy.path, strlen(copy.path) + 1, 1)
                        : NULL;
        if (copy.to == PIER_TO_PARENT && (opts->flags & PIER_SPAWN_TERMINAL))
            copy.to = PIER__TO_TERMINAL;
        if (command->redirects)
            command->redirects[which] = copy;
    }
}

static void copy_command(arena *memory, spawn_op *self, const char *const *arguments,
                         const pier_spawn_opts *opts)
{
    pier__command *command = &self->command;
    *command = (pier__command){
        .directory = self->base.other,
        .flags = opts->flags,
        .user = opts->user,
        .group = opts->group,
        .stream_count = PIER__STANDARD_STREAMS + opts->extra_stream_count,
        .terminal_size = {(uint16_t)opts->columns, (uint16_t)opts->rows},
        .extra_count = opts->extra_count,
    };
    command->extras = arena_copy(memory, opts->extras, opts->extra_count * sizeof *opts->extras,
                                 sizeof *opts->extras);
    command->arguments = arena_copy_list(memory, arguments);
    self->changes = arena_copy_list(memory, opts->environment);
    copy_redirects(memory, command, opts);
    command->pipes = arena_array(memory, command->stream_count, sizeof(pier__endpoint *));
    self->pipes = arena_array(memory, command->stream_count, sizeof(pier_stream *));
    self->close_on_fork = arena_array(memory, command->stream_count, sizeof *self->close_on_fork);
}

/* Allocates the parent's streams, which the spawn opens. Returns false if memory runs out. */
static bool make_streams(spawn_op *self)
{
    pier_loop *loop = self->base.loop;
    pier__command *command = &self->command;
    for (size_t which = 0; which < command->stream_count; which++) {
        uint32_t to = command->redirects[which].to;
        if (to != PIER_TO_PIPE && to != PIER_TO_DUPLEX_PIPE)
            continue;
        self->pipes[which] = to == PIER_TO_PIPE ? pier__pipe_end_new(loop, which != PIER_STDIN)
                                                : pier__stream_new(loop, PIER__KIND_LOCAL);
        if (!self->pipes[which])
            return false;
        command->pipes[which] = &self->pipes[which]->endpoint;
    }
    if (!(command->flags & PIER_SPAWN_TERMINAL))
        return true;
    self->terminal = pier__child_terminal_new(loop, command, self->pipes);
    return self->terminal != NULL;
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

    const pier__process_calls *calls = loop->system->processes;
    if (!calls || (opts->flags & calls->unsupported_flags))
        return PIER_UNSUPPORTED;
    if (!make_streams(self))
        return PIER_NO_MEMORY;
    /* Copy the environment now, because the application may change it after pier_spawn()
     * returns. */
    pier_status status = calls->environment(&(pier__caller){loop->backend}, &self->inherited);
    if (status == PIER_OK)
        status = pier__process_new(loop, &self->process);
    if (status == PIER_OK) {
        self->process->has_tree = opts->flags & PIER_SPAWN_TREE;
        self->process->terminal = self->terminal;
    }
    return status;
}

pier_op pier_spawn(pier_loop *loop, const char *const *arguments, const pier_spawn_opts *opts,
                   pier_cb *cb, void *user)
{
    pier_spawn_opts chosen;
    pier_status status = cb ? pier__spawn_opts_read(&chosen, arguments, opts) : PIER_INVALID;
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
