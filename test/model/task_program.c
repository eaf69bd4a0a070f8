/* The program that task_program.h describes. Each function returns at its first step that fails. */
#include "task_program.h"

#include <string.h>

static task_program *program;

static const char text[] = "a line of text\n";
enum { TEXT_SIZE = sizeof text - 1 };

/* Returns PIER_OK if the step had the status that was expected, and otherwise a failure. */
static pier_status end_step(program_step step, const pier_result *result)
{
    program->after_step(step, result);
    if (result->status == step.expected)
        return PIER_OK;
    return result->status == PIER_OK ? PIER_INVALID : result->status;
}

/* Each function has a variable `result`, which receives the result of the step. */
#define TAKE(kind, expected, step)                                                                 \
    (program->before_step((program_step){__LINE__, kind, expected}),                               \
     end_step((program_step){__LINE__, kind, expected}, result = (step)))

#define RETURN_IF_FAILED(call)                                                                     \
    do {                                                                                           \
        pier_status failure = (call);                                                              \
        if (failure != PIER_OK)                                                                    \
            return failure;                                                                        \
    } while (0)

#define AWAIT_FOR(expected, ...)                                                                   \
    RETURN_IF_FAILED(TAKE(AWAIT_STEP, expected, PIER_AWAIT(task, __VA_ARGS__)))
#define AWAIT(...) AWAIT_FOR(PIER_OK, __VA_ARGS__)
#define AWAIT_CLOSE(...) RETURN_IF_FAILED(TAKE(CLOSE_STEP, PIER_OK, PIER_AWAIT(task, __VA_ARGS__)))
#define WAIT(function) RETURN_IF_FAILED(TAKE(WAIT_STEP, PIER_OK, function(task)))
#define CALL(call) RETURN_IF_FAILED(end_call(__LINE__, call))

static pier_status end_call(int line, pier_op outcome)
{
    const pier_result result = {outcome < 0 ? (pier_status)outcome : PIER_OK};
    return end_step((program_step){line, CALL_STEP}, &result);
}

static pier_status check_text(const pier_result *result, size_t size)
{
    return result->bytes == size && memcmp(result->data, text, size) == 0 ? PIER_OK
                                                                          : PIER_BAD_FRAME;
}

typedef struct part {
    pier_status (*run)(pier_task *task);
} part;

static pier_status run_part(pier_task *task, void *argument)
{
    program->running_functions++;
    pier_status status = ((const part *)argument)->run(task);
    program->running_functions--;
    return status;
}

/* This child owns the listener, so that the client cannot wait for a server that has failed. */
static pier_status serve(pier_task *task, void *listener)
{
    const pier_result *result;
    pier_task_own(task, listener);
    AWAIT(pier_accept, listener);
    pier_stream *stream = pier_task_own(task, result->stream);
    AWAIT(pier_read_frame, stream, PIER_FRAMING(PIER_FRAME_FIXED, .length = TEXT_SIZE));
    AWAIT(pier_write, stream, result->data, (size_t)result->bytes);
    char line[TEXT_SIZE];
    AWAIT(pier_read_exactly, stream, line, sizeof line);
    AWAIT(pier_write, stream, line, sizeof line);
    AWAIT_FOR(PIER_END, pier_recv, stream);
    AWAIT(pier_flush_close, stream);
    AWAIT_CLOSE(pier_listener_close, listener);
    return PIER_OK;
}

static pier_status use_tcp(pier_task *task)
{
    const pier_result *result;
    pier_loop *loop = pier_task_loop(task);
    pier_listener *listener;
    CALL(pier_listen(loop, "127.0.0.1", 0, NULL, &listener));
    CALL(pier_listener_addr(pier_task_own(task, listener), &program->server));
    AWAIT(pier_connect_addr, loop, &program->server, NULL);
    pier_stream *stream = pier_task_own(task, result->stream);
    CALL(pier_task_start_child(task, serve, listener));
    AWAIT(pier_write, stream, text, TEXT_SIZE);
    char reply[TEXT_SIZE];
    AWAIT(pier_read_exactly, stream, reply, sizeof reply);
    CALL(check_text(result, TEXT_SIZE));
    AWAIT(pier_write_copy, stream, reply, sizeof reply);
    AWAIT(pier_read_frame, stream, PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "\n"));
    CALL(check_text(result, TEXT_SIZE - 1));
    AWAIT(pier_shutdown, stream);
    AWAIT_FOR(PIER_END, pier_recv, stream);
    AWAIT_CLOSE(pier_close, stream);
    WAIT(pier_task_wait_all);
    return PIER_OK;
}

static pier_status use_udp(pier_task *task)
{
    const pier_result *result;
    pier_udp *udp;
    pier_addr addr;
    CALL(pier_udp_open(pier_task_loop(task), "127.0.0.1", 0, NULL, &udp));
    CALL(pier_udp_local_addr(pier_task_own(task, udp), &addr));
    AWAIT(pier_udp_send, udp, text, TEXT_SIZE, &addr);
    AWAIT(pier_udp_recv, udp, 1);
    AWAIT(pier_udp_send, udp, result->datagrams[0].data, result->datagrams[0].size, &addr);
    char copy[TEXT_SIZE];
    AWAIT(pier_udp_read, udp, copy, sizeof copy);
    CALL(check_text(&(pier_result){.bytes = result->datagrams[0].size, .data = copy}, TEXT_SIZE));
    return PIER_OK;
}

static pier_status use_a_file(pier_task *task)
{
    const pier_result *result;
    pier_loop *loop = pier_task_loop(task);
    const uint32_t flags = PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_CREATE;
    AWAIT(pier_file_open, loop, program->path, flags, NULL);
    pier_file *file = pier_task_own(task, result->file);
    AWAIT(pier_file_write, file, text, TEXT_SIZE, 0);
    AWAIT(pier_file_stat, file);
    AWAIT(pier_timer, loop, 0);
    char copy[TEXT_SIZE];
    AWAIT(pier_file_read, file, copy, sizeof copy, 0);
    CALL(check_text(result, TEXT_SIZE));
    AWAIT(pier_file_truncate, file, 4);
    AWAIT_CLOSE(pier_file_close, file);
    AWAIT(pier_fs_rename, loop, program->path, program->new_path, 0);
    AWAIT(pier_file_load, loop, program->new_path, TEXT_SIZE, NULL);
    CALL(check_text(result, 4));
    return PIER_OK;
}

static pier_status do_nothing(void *user, const pier_job *job)
{
    (void)user, (void)job;
    return PIER_OK;
}

static pier_status win(pier_task *task)
{
    const pier_result *result;
    AWAIT(pier_job_start, pier_task_loop(task), do_nothing);
    AWAIT(pier_timer, pier_task_loop(task), 0);
    return PIER_OK;
}

static pier_status lose(pier_task *task)
{
    const pier_result *result;
    AWAIT_FOR(PIER_CANCELLED, pier_timer, pier_task_loop(task), PIER_FOREVER);
    return PIER_CANCELLED;
}

static pier_status race(pier_task *task)
{
    static part winner = {win}, loser = {lose};
    const pier_result *result;
    CALL(pier_task_start_child(task, run_part, &loser));
    CALL(pier_task_start_child(task, run_part, &winner));
    WAIT(pier_task_wait_first);
    return PIER_OK;
}

static void on_scope_closed(void *user, const pier_result *result)
{
    (void)user, (void)result;
    program->open_scopes--;
}

/* The scopes own a memory pair, and have a receive that never gets any data. */
static pier_status use_scopes(pier_task *task)
{
    const pier_result *result;
    pier_loop *loop = pier_task_loop(task);
    pier_scope *outer, *inner;
    pier_stream *one, *other;
    CALL(pier_scope_open(loop, pier_task_scope(task), on_scope_closed, NULL, &outer));
    program->open_scopes++;
    CALL(pier_scope_open(loop, outer, on_scope_closed, NULL, &inner));
    program->open_scopes++;
    CALL(pier_memory_pair(loop, &one, &other));
    pier_scope_own(outer, one);
    pier_scope_own(inner, other);
    CALL(pier_in(inner, pier_recv(other, pier_ignore_result, NULL)));
    AWAIT(pier_timer, loop, 0);
    pier_scope_close(outer);
    WAIT(pier_task_wait_all);
    return PIER_OK;
}

static pier_status run_parts(pier_task *task)
{
    static part children[] = {{use_tcp}, {use_udp}, {use_a_file}, {use_scopes}}, last = {race};
    const pier_result *result;
    for (size_t i = 0; i < sizeof children / sizeof *children; i++)
        CALL(pier_task_start_child(task, run_part, &children[i]));
    WAIT(pier_task_wait_all);
    AWAIT(pier_task_start, pier_task_loop(task), NULL, run_part, &last);
    return PIER_OK;
}

/* Only one of the two files can exist. */
static pier_status remove_file(pier_task *task)
{
    const pier_result *result;
    pier_loop *loop = pier_task_loop(task);
    pier_status status =
        TAKE(SHIELDED_STEP, PIER_OK, PIER_AWAIT(task, pier_fs_unlink, loop, program->new_path));
    if (status == PIER_NOT_FOUND)
        status = PIER_AWAIT(task, pier_fs_unlink, loop, program->path)->status;
    program->has_cleaned_up = status == PIER_OK || status == PIER_NOT_FOUND;
    return status;
}

pier_status run_task_program(pier_task *task, void *argument)
{
    program = argument;
    pier_status status = run_part(task, &(part){run_parts});
    pier_task_cancel_children(task);
    pier_task_shield(task, true);
    pier_status removal = remove_file(task);
    pier_task_shield(task, false);
    return status != PIER_OK ? status : removal;
}
