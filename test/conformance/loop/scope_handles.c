/* The handles that a scope owns. */
#include "fixture.h"

static pier_scope *open_scope(void)
{
    pier_scope *scope;
    assert_status(pier_scope_open(loop, NULL, RECORD, &scope), PIER_OK);
    return scope;
}

static void close_and_await(pier_scope *scope)
{
    pier_op id = pier_scope_id(scope);
    pier_scope_close(scope);
    await_ok(id);
}

static void refuse_connection(void *user, pier_stream *stream)
{
    (void)user;
    pier_close(stream, NULL, NULL);
}

TEST(a_scope_closes_every_kind_of_handle)
{
    pier_udp *udp;
    pier_group *group;
    pier_server *server;
    pair ends = connect_pair();
    assert_status(pier_udp_open(loop, "127.0.0.1", 0, NULL, &udp), PIER_OK);
    assert_status(pier_group_open(loop, 2, &group), PIER_OK);
    assert_status(pier_serve(loop, "127.0.0.1", 0, PIER_OPTS(pier_server_opts, .group = group),
                             refuse_connection, NULL, &server),
                  PIER_OK);
    void *handles[] = {group,
                       server,
                       ends.client,
                       ends.server,
                       udp,
                       listen_on("127.0.0.1", NULL),
                       open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE),
                       await_ok(pier_dir_open(loop, path_of("."), RECORD))->dir,
                       await_ok(pier_watch_open(loop, path_of("."), NULL, RECORD))->watch};
    pier_scope *scope = open_scope();
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        assert_ptr_equal(pier_scope_own(scope, handles[i]), handles[i]);
    close_and_await(scope);
    RUN_UNTIL(stats().handles == 0);
}

static void say_goodbye(void *scope, const pier_result *result)
{
    pier_in(scope, pier_write(result->stream, "bye", 3, RECORD));
}

TEST(a_handle_closes_after_the_members_and_before_the_callback)
{
    pair ends = connect_pair();
    pier_scope *scope = open_scope();
    pier_op id = pier_scope_id(scope);
    pier_scope_own(scope, ends.server);
    pier_in(scope, pier_recv(ends.server, say_goodbye, scope));
    pier_op outsider = pier_recv(ends.server, RECORD);
    pier_scope_finish(scope);
    send_text(ends.client, "x");
    expect_text(ends.client, "bye");
    await_status(pier_recv(ends.client, RECORD), PIER_END);
    await_status(outsider, PIER_CLOSED);
    assert_before(outsider, id);
}

TEST(the_application_may_close_move_or_take_back_an_owned_handle)
{
    pair one = connect_pair(), other = connect_pair();
    pier_scope *scope = open_scope(), *heir = open_scope();
    pier_stream *streams[] = {one.client, one.server, other.client, other.server};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        pier_scope_own(scope, streams[i]);
    pier_op flush = pier_flush_close(one.client, RECORD);
    assert_null(pier_scope_own(heir, one.client));
    close_stream(one.server);
    await(flush);
    pier_scope_own(heir, other.client);
    assert_ptr_equal(pier_disown(other.server), other.server);
    close_and_await(scope);

    send_text(other.client, "open");
    expect_text(other.server, "open");
    close_and_await(heir);
    await_status(pier_recv(other.server, RECORD), PIER_END);
}

/* A layer with no functions passes the bytes through. */
static const pier_layer plain = {sizeof plain};

TEST(a_wrap_ends_the_ownership_unless_it_is_refused)
{
    for (size_t successes = 0;; successes++) {
        replace_loop((pier_loop_opts){0});
        pair ends = memory_pair();
        pier_scope *scope = open_scope();
        pier_scope_own(scope, ends.server);
        pier_write(ends.server, "queued", 6, NULL, NULL);
        fail_allocations_after(successes);
        pier_op wrap = pier_wrap(ends.server, &plain, NULL, RECORD);
        bool has_failed = allow_allocations();
        pier_stream *wrapped = wrap > 0 ? await(wrap)->stream : NULL;
        close_and_await(scope);
        RUN_UNTIL(stats().handles == (wrapped ? 2 : 1));
        if (!has_failed) {
            assert_true(pier_write(wrapped, "more", 4, NULL, NULL) > 0);
            expect_text(ends.client, "queuedmore");
            return;
        }
    }
}

typedef struct laggard {
    pier_scope *scope;
    pier_stream *stream;
    int remaining;
} laggard;

/* Keeps the scope from ending for some turns after its stream has closed, and uses the stream. */
static void use_closed_stream(void *user, const pier_result *result)
{
    laggard *self = user;
    pier_addr addr;
    (void)result;
    assert_status(pier_write(self->stream, "x", 1, RECORD), PIER_CLOSED);
    assert_status(pier_recv(self->stream, RECORD), PIER_CLOSED);
    assert_status(pier_flush_close(self->stream, RECORD), PIER_CLOSED);
    assert_status(pier_idle(self->stream, PIER_READS, MS, RECORD), PIER_CLOSED);
    assert_status(pier_stream_set_rate(self->stream, PIER_READS, 1), PIER_CLOSED);
    assert_status(pier_reset(self->stream, NULL, NULL), PIER_CLOSED);
    assert_int_equal(pier_stream_queued(self->stream), 0);
    assert_false(pier_is_terminal(self->stream));
    assert_null(pier_layer_state(self->stream, &plain));
    if (stats().handles == 1 && --self->remaining == 0) {
        assert_status(pier_tcp_peer_addr(self->stream, &addr), PIER_CLOSED);
        assert_int_equal(pier_stream_native(self->stream), PIER_NO_NATIVE);
        return;
    }
    pier_in(self->scope, pier_timer(loop, 0, use_closed_stream, self));
}

TEST(a_closed_handle_refuses_work_until_the_callback_of_its_scope)
{
    pair ends = connect_pair();
    laggard self = {open_scope(), ends.server, 5};
    pier_scope_own(self.scope, ends.server);
    pier_recv(ends.server, use_closed_stream, &self);
    pier_recv(ends.client, RECORD);
    close_and_await(self.scope);
    assert_int_equal(self.remaining, 0);
}

TEST(freeing_the_loop_aborts_and_closes_owned_handles)
{
    pair ends = connect_pair();
    pier_scope *scope = open_scope();
    pier_op id = pier_scope_id(scope), read = pier_in(scope, pier_recv(ends.server, RECORD));
    pier_scope_own(scope, ends.server);
    free_loop();
    assert_status(outcome_of(read)->result.status, PIER_CLOSED);
    assert_true(outcome_of(read)->order < outcome_of(id)->order);
}

TEST(a_scope_does_not_take_a_handle_of_another_loop)
{
    pier_loop *other;
    pier_stream *ends[2];
    assert_status(pier_loop_new(SAME_HOST_OPTS, &other), PIER_OK);
    assert_status(pier_memory_pair(other, &ends[0], &ends[1]), PIER_OK);
    pier_scope *scope = open_scope();
    assert_null(pier_scope_own(scope, ends[0]));
    assert_null(pier_scope_own(scope, NULL));
    assert_null(pier_scope_own(NULL, ends[0]));
    assert_null(pier_disown(NULL));
    assert_ptr_equal(pier_disown(ends[0]), ends[0]);
    close_and_await(scope);
    assert_true(pier_write(ends[0], "x", 1, NULL, NULL) > 0);
    pier_loop_free(other);
}

TEST(a_scope_that_timed_out_resets_its_streams_but_a_freed_loop_does_not)
{
    pair ends = connect_pair();
    pier_scope *scope = open_scope();
    pier_scope_own(scope, ends.server);
    pier_scope_timeout(scope, -1);
    pier_scope_close(scope);
    await_status(pier_recv(ends.client, RECORD), PIER_RESET);

    pier_loop *other;
    assert_status(pier_loop_new(SAME_HOST_OPTS, &other), PIER_OK);
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    pier_stream *client =
        PIER_RUN(other, pier_connect, other, "127.0.0.1", port_of(listener), NULL)->stream;
    pier_stream *server = await_ok(pier_accept(listener, RECORD))->stream;
    assert_status(pier_scope_open(other, NULL, NULL, NULL, &scope), PIER_OK);
    assert_status(PIER_RUN(other, pier_write, pier_scope_own(scope, client), "all", 3)->status,
                  PIER_OK);
    pier_loop_free(other);
    expect_text(server, "all");
    await_status(pier_recv(server, RECORD), PIER_END);
}

TEST(a_close_that_cuts_a_write_short_resets_the_stream)
{
    pair ends = connect_narrow_pair();
    pier_scope *scope = open_scope();
    pier_op write = pier_in(scope, stall(pier_scope_own(scope, ends.server)));
    close_and_await(scope);
    await_status(write, PIER_CANCELLED);
    assert_true(expect_pattern_until(ends.client, 0, PIER_RESET) < STALLING_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_scope_closes_every_kind_of_handle),
        CASE(a_handle_closes_after_the_members_and_before_the_callback),
        CASE(the_application_may_close_move_or_take_back_an_owned_handle),
        CASE(a_wrap_ends_the_ownership_unless_it_is_refused),
        CASE(a_closed_handle_refuses_work_until_the_callback_of_its_scope),
        CASE(freeing_the_loop_aborts_and_closes_owned_handles),
        CASE(a_scope_does_not_take_a_handle_of_another_loop),
        CASE(a_scope_that_timed_out_resets_its_streams_but_a_freed_loop_does_not),
        CASE(a_close_that_cuts_a_write_short_resets_the_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
