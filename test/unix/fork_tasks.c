/* Scopes and tasks belong to the parent after a fork(). */
#include "forking.h"

typedef struct relay {
    pier_stream *stream;
    bool has_resumed;
} relay;

static pier_status echo_once(pier_task *task, void *argument)
{
    relay *self = argument;
    pier_task_own(task, self->stream);
    const pier_result *result = PIER_AWAIT(task, pier_recv, self->stream);
    self->has_resumed = true;
    if (result->status != PIER_OK)
        return result->status;
    return PIER_AWAIT(task, pier_write, self->stream, result->data, (size_t)result->bytes)->status;
}

static pier_status echo_in_a_child(pier_task *task, void *argument)
{
    pier_task_start_child(task, echo_once, argument);
    return pier_task_wait_all(task)->status;
}

typedef struct inheritance {
    relay relay;
    pier_scope *scope;
    pier_op task;
    pier_native natives[3];
    size_t descriptors;
} inheritance;

static void use_and_free(void *argument)
{
    inheritance *self = argument;
    pier_scope *other;
    pier_op id = pier_scope_id(self->scope);
    assert_status(pier_scope_open(loop, self->scope, RECORD, &other), PIER_FORKED);
    assert_status(pier_task_start(loop, NULL, echo_once, NULL, RECORD), PIER_FORKED);
    pier_cancel(loop, self->task);
    pier_scope_timeout(self->scope, 0);
    pier_scope_close(self->scope);
    assert_status(pier_loop_run_until(loop, self->task)->status, PIER_FORKED);
    for (size_t i = 0; i < COUNT_OF(self->natives); i++)
        assert_true(is_open(self->natives[i]));

    pier_loop_free(loop);
    for (size_t i = 0; i < COUNT_OF(self->natives); i++)
        assert_false(is_open(self->natives[i]));
    assert_int_equal(os_count_descriptors(), self->descriptors);
    assert_false(self->relay.has_resumed);
    assert_null(outcome_of(self->task));
    assert_null(outcome_of(id));
}

TEST(a_child_that_frees_the_loop_closes_the_owned_handles_and_resumes_no_task)
{
    free_loop();
    inheritance self = {.descriptors = os_count_descriptors()};
    replace_loop((pier_loop_opts){0});
    pair ends = connect_pair();
    self.relay.stream = ends.server;
    assert_status(pier_scope_open(loop, NULL, RECORD, &self.scope), PIER_OK);
    self.task =
        pier_in(self.scope, pier_task_start(loop, NULL, echo_in_a_child, &self.relay, RECORD));
    self.natives[0] = pier_stream_native(ends.server);
    self.natives[1] =
        pier_listener_native(pier_scope_own(self.scope, listen_on("127.0.0.1", NULL)));
    self.natives[2] = pier_file_native(
        pier_scope_own(self.scope, open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE)));
    RUN_UNTIL(stats().operations == 4); /* the scope, two tasks and the receive */
    in_child(use_and_free, &self);

    assert_status(pier_scope_status(self.scope), PIER_OK);
    send_text(ends.client, "parent");
    expect_text(ends.client, "parent");
    await_ok(self.task);
    await_status(pier_recv(ends.client, RECORD), PIER_END);
}

typedef struct forking {
    relay relay;
    pier_stream *stream;
    bool awaits_first; /* the task forks in an await's callback, and not as it begins */
    pid_t id;
} forking;

static void expect_refusals(pier_task *task, pier_stream *stream)
{
    pier_native native = pier_stream_native(stream);
    assert_status(PIER_AWAIT(task, pier_write, stream, "child", 5)->status, PIER_FORKED);
    assert_status(pier_task_start_child(task, echo_once, NULL), PIER_FORKED);
    assert_status(pier_task_wait_all(task)->status, PIER_FORKED);
    assert_status(pier_task_wait_first(task)->status, PIER_FORKED);
    assert_status(pier_task_cancel_children(task), PIER_FORKED);
    pier_task_shield(task, true);
    assert_status(PIER_AWAIT(task, pier_timer, loop, 0)->status, PIER_FORKED);
    assert_status(PIER_AWAIT(task, pier_close, stream)->status, PIER_FORKED);
    assert_false(is_open(native));
}

static pier_status fork_in_task(pier_task *task, void *argument)
{
    forking *self = argument;
    pier_task_own(task, self->stream);
    pier_task_start_child(task, echo_once, &self->relay);
    if (self->awaits_first)
        PIER_AWAIT(task, pier_fs_stat, loop, "/");
    self->id = fork_child();
    if (self->id == 0) {
        expect_refusals(task, self->stream);
        return PIER_FORKED;
    }
    expect_success_of(self->id);
    PIER_AWAIT(task, pier_write, self->stream, "parent", 6);
    const pier_result *result = PIER_AWAIT(task, pier_recv, self->stream);
    return result->bytes == 6 && memcmp(result->data, "parent", 6) == 0 ? PIER_OK : PIER_INVALID;
}

TEST(in_the_child_of_a_task_every_await_fails_and_the_run_ends_when_the_task_returns)
{
    for (int awaits_first = 0; awaits_first < 2; awaits_first++) {
        pair ends = connect_pair();
        pier_native native = pier_stream_native(ends.server);
        forking self = {{ends.server}, ends.client, awaits_first, -1};
        pier_op task = pier_task_start(loop, NULL, fork_in_task, &self, RECORD);
        pier_status status = pier_loop_run_until(loop, task)->status;
        if (self.id == 0) {
            pier_loop_free(loop);
            _exit(status != PIER_FORKED || outcome_of(task) || self.relay.has_resumed ||
                  is_open(native));
        }
        assert_status(status, PIER_OK);
    }
}

static pier_status count_run(pier_task *task, void *runs)
{
    (void)task;
    ++*(int *)runs;
    return PIER_OK;
}

static pier_status fork_and_return(pier_task *task, void *id)
{
    (void)task;
    *(pid_t *)id = fork_child();
    return PIER_OK;
}

TEST(the_other_tasks_of_the_turn_run_only_in_the_parent)
{
    pid_t id = -1;
    int runs = 0;
    pier_task_start(loop, NULL, fork_and_return, &id, RECORD);
    pier_task_start(loop, NULL, count_run, &runs, RECORD);
    pier_status status = pier_loop_run(loop);
    if (id == 0)
        _exit(status != PIER_FORKED || runs != 0);
    expect_success_of(id);
    assert_int_equal(runs, 1);
}

static pier_status sleep_briefly(pier_task *task, void *unused)
{
    (void)unused;
    return PIER_AWAIT(task, pier_timer, pier_task_loop(task), MS)->status;
}

static void run_a_task_on_a_new_loop(void *unused)
{
    pier_loop *own;
    assert_status(pier_loop_new(NULL, &own), PIER_OK);
    assert_status(PIER_RUN(own, pier_task_start, own, NULL, sleep_briefly, unused)->status,
                  PIER_OK);
    pier_loop_free(own);
}

static void free_and_start_afresh(void *unused)
{
    pier_loop_free(loop);
    run_a_task_on_a_new_loop(unused);
}

static pier_status fork_a_worker(pier_task *task, void *unused)
{
    in_child(free_and_start_afresh, unused);
    return sleep_briefly(task, unused);
}

TEST(the_child_of_a_task_can_free_the_loop_and_run_tasks_on_a_new_one)
{
    await_ok(pier_task_start(loop, NULL, fork_a_worker, NULL, RECORD));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_child_that_frees_the_loop_closes_the_owned_handles_and_resumes_no_task),
        CASE(in_the_child_of_a_task_every_await_fails_and_the_run_ends_when_the_task_returns),
        CASE(the_other_tasks_of_the_turn_run_only_in_the_parent),
        CASE(the_child_of_a_task_can_free_the_loop_and_run_tasks_on_a_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
