/* Local streams: named sockets, socket pairs and pipes. */
#include "files.h"
#include "foreign.h"

#define NAME path_of("socket")
#define LOCAL_OPTS(which) PIER_OPTS(pier_local_opts, .flags = (which))
#define NEEDS_SOCKET_FILES() SKIP_UNLESS(os_has_unix_sockets, "a pipe's name is no file")

static pier_listener *listen_by(const char *name, const pier_local_opts *opts)
{
    return await_ok(pier_local_listen(loop, name, opts, RECORD))->listener;
}

static pair connect_by(pier_listener *listener, const char *name, const pier_local_opts *opts)
{
    pier_op accept = pier_accept(listener, RECORD);
    pier_stream *client = await_ok(pier_local_connect(loop, name, opts, RECORD))->stream;
    return (pair){client, await_ok(accept)->stream};
}

enum { BY_NAME, PAIRED, PIPED, KINDS };

/* For every kind, bytes can be sent from `client` to `server`. */
static pair ends_of(int kind)
{
    pair made;
    if (kind == BY_NAME) {
        static size_t count; /* on Windows a name exists for as long as it has a connection */
        const char *name = path_of(numbered("socket", count++));
        pier_listener *listener = listen_by(name, NULL);
        made = connect_by(listener, name, NULL);
        close_listener(listener);
    } else if (kind == PAIRED) {
        assert_status(pier_local_pair(loop, &made.client, &made.server), PIER_OK);
    } else {
        assert_status(pier_pipe(loop, &made.server, &made.client), PIER_OK);
    }
    return made;
}

TEST(every_byte_comes_in_order_whatever_the_writes_and_then_the_end)
{
    const uint8_t *data = patterned(3 * MIB);
    make_file("file", data, 3 * MIB);
    for (int kind = 0; kind < KINDS; kind++) {
        pair ends = ends_of(kind);
        const pier_bytes pieces[] = {{data + 1, 9}, {NULL, 0}, {data + 10, MIB - 10}};
        assert_true(pier_write(ends.client, data, 1, NULL, NULL) > 0);
        /* An empty write does not end the stream. */
        assert_true(pier_write(ends.client, NULL, 0, NULL, NULL) > 0);
        assert_true(pier_writev(ends.client, pieces, COUNT_OF(pieces), NULL, NULL) > 0);
        pier_file *file = open_file("file", PIER_FILE_READ);
        assert_true(pier_send_file(ends.client, file, MIB, MIB, NULL, NULL) > 0);
        assert_true(pier_write(ends.client, data + 2 * MIB, MIB, NULL, NULL) > 0);
        pier_op shutdown = pier_shutdown(ends.client, RECORD);
        assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), 3 * MIB);
        await_ok(shutdown);
        await_status(pier_recv(ends.server, RECORD), PIER_END);
    }
}

TEST(a_write_can_be_read_in_parts_and_by_either_kind_of_read)
{
    for (int kind = 0; kind < KINDS; kind++) {
        pair ends = ends_of(kind);
        send_text(ends.client, "one two three");
        expect_text(ends.server, "one");
        expect_text(ends.server, " two ");
        const pier_result *rest = await_ok(pier_recv(ends.server, RECORD));
        assert_int_equal(rest->bytes, 5);
        assert_memory_equal(rest->data, "three", 5);
    }
}

TEST(a_half_close_leaves_the_way_back_open)
{
    for (int kind = 0; kind < PIPED; kind++) {
        pair ends = ends_of(kind);
        pier_op end = pier_recv(ends.client, RECORD);
        send_text(ends.server, "");
        await_ok(pier_shutdown(ends.server, RECORD));
        await_status(end, PIER_END);
        send_text(ends.client, "answer");
        await_ok(pier_shutdown(ends.client, RECORD));
        expect_text(ends.server, "answer");
        await_status(pier_recv(ends.server, RECORD), PIER_END);
    }
}

TEST(what_was_written_before_a_close_can_still_be_read)
{
    for (int kind = 0; kind < KINDS; kind++) {
        pair ends = ends_of(kind);
        await_ok(pier_write(ends.client, patterned(1000), 1000, RECORD));
        close_stream(ends.client);
        assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), 1000);
    }
}

TEST(flush_then_close_sends_all_that_is_queued)
{
    for (int kind = 0; kind < KINDS; kind++) {
        pair ends = ends_of(kind);
        assert_true(pier_write(ends.client, patterned(MIB), MIB, NULL, NULL) > 0);
        pier_op close = pier_flush_close(ends.client, RECORD);
        assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), MIB);
        close_stream(ends.server);
        await_ok(close);
    }
}

TEST(a_write_without_a_reader_is_a_status)
{
    for (int kind = 0; kind < KINDS; kind++) {
        pair ends = ends_of(kind);
        close_stream(ends.server);
        await_status(pier_write(ends.client, "x", 1, RECORD), PIER_RESET);

        ends = ends_of(kind);
        pier_op stalled = stall(ends.client);
        close_stream(ends.server);
        await_status(stalled, PIER_RESET);
    }
}

TEST(a_late_write_reports_exactly_what_arrives_however_much_the_peer_had_read)
{
    const size_t shares[] = {0, 1, 1000, 64 * KIB - 1, 64 * KIB, 100 * KIB, 200 * KIB + 1};
    uint8_t *into = scratch(MIB);
    for (int kind = 0; kind < KINDS; kind++) {
        for (size_t i = 0; i < COUNT_OF(shares); i++) {
            pair ends = ends_of(kind);
            pier_op stalled = stall(ends.client);
            await_ok(pier_read_exactly(ends.server, into, shares[i], RECORD));
            uint64_t reported =
                await_status(pier_timeout(loop, stalled, 5 * MS), PIER_TIMED_OUT)->bytes;
            close_stream(ends.client);
            assert_int_equal(shares[i] + expect_pattern_until(ends.server, shares[i], PIER_END),
                             reported);
        }
    }
}

typedef struct far_reader {
    pier_loop *loop;
    pier_stream *stream;
    uint64_t total;
} far_reader;

static void count_input(void *user, const pier_result *result)
{
    far_reader *self = user;
    self->total += result->bytes;
    if (result->status == PIER_OK)
        pier_recv(self->stream, count_input, self);
}

static void read_to_the_end(void *argument)
{
    far_reader *self = argument;
    pier_recv(self->stream, count_input, self);
    pier_loop_run(self->loop);
    pier_loop_free(self->loop);
}

static void keep_stream(void *user, const pier_result *result)
{
    *(pier_stream **)user = result->stream;
}

TEST(a_write_that_is_cancelled_while_another_thread_reads_reports_exactly_what_arrives)
{
    const uint8_t *data = patterned(STALLING_SIZE);
    pier_listener *listener = listen_by(NAME, NULL);
    uint64_t seed = 5;
    for (int round = 0; round < 50; round++) {
        far_reader reader = {0};
        assert_status(pier_loop_new(NULL, &reader.loop), PIER_OK);
        pier_local_connect(reader.loop, NAME, NULL, keep_stream, &reader.stream);
        pier_loop_run(reader.loop);
        pier_stream *writer = await_ok(pier_accept(listener, RECORD))->stream;
        os_thread *thread = os_thread_start(read_to_the_end, &reader);

        pier_op write = pier_write(writer, data, STALLING_SIZE, RECORD);
        pier_timeout(loop, write, random_below(&seed, 3000) * PIER_MICROSECOND);
        uint64_t reported = await(write)->bytes;
        close_stream(writer);
        os_thread_join(thread);
        assert_int_equal(reader.total, reported);
    }
}

TEST(reads_that_are_cancelled_at_any_moment_lose_no_byte)
{
    enum { ROUNDS = 150, STEP = 7 };
    const uint8_t *data = patterned((size_t)ROUNDS * STEP);
    uint64_t seed = 3;
    for (int kind = 0; kind < KINDS; kind++) {
        pair ends = ends_of(kind);
        uint64_t total = 0;
        for (size_t i = 0; i < ROUNDS; i++) {
            pier_op read = i % 2 ? pier_recv(ends.server, RECORD)
                                 : pier_read(ends.server, scratch(5), 5, RECORD);
            pier_op write = pier_write(ends.client, data + i * STEP, STEP, RECORD);
            if (random_below(&seed, 2))
                pier_loop_step(loop, 0);
            pier_cancel(loop, read);
            assert_pattern(await(read)->data, (size_t)await(read)->bytes, total);
            total += await(read)->bytes;
            await_ok(write);
        }
        close_stream(ends.client);
        assert_int_equal(total + expect_pattern_until(ends.server, total, PIER_END), ROUNDS * STEP);
    }
}

TEST(a_close_ends_what_is_pending_first_and_so_does_freeing_the_loop)
{
    for (int kind = 0; kind < KINDS; kind++) {
        pier_stream *silent = ends_of(kind).server;
        pier_op read = pier_recv(silent, RECORD);
        assert_loop_sleeps();
        close_stream(silent);
        assert_status(outcome_of(read)->result.status, PIER_CLOSED);

        read = pier_recv(ends_of(kind).server, RECORD);
        pier_op write = stall(ends_of(kind).client);
        pier_op accept = pier_accept(listen_by(NAME, NULL), RECORD);
        free_loop();
        await_status(read, PIER_CLOSED);
        await_status(write, PIER_CLOSED);
        await_status(accept, PIER_CLOSED);
        replace_loop((pier_loop_opts){0});
    }
}

TEST(a_pipe_goes_one_way_and_no_local_stream_has_tcps_options)
{
    pair ends = ends_of(PIPED);
    await_status(pier_write(ends.server, "x", 1, RECORD), PIER_INVALID);
    await_status(pier_recv(ends.client, RECORD), PIER_INVALID);
    send_text(ends.client, "fine");
    expect_text(ends.server, "fine");
    for (int kind = 0; kind < KINDS; kind++) {
        pier_stream *stream = ends_of(kind).client;
        assert_status(pier_tcp_set(stream, PIER_TCP_NO_DELAY, 1), PIER_INVALID);
        assert_status(pier_tcp_peer_addr(stream, &(pier_addr){0}), PIER_INVALID);
        assert_false(pier_is_terminal(stream));
    }
}

TEST(more_clients_than_wait_at_once_each_get_their_own_connection)
{
    enum { CLIENTS = 40 };
    pier_listener *listener = listen_by(NAME, NULL);
    pier_op connects[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        connects[i] = pier_local_connect(loop, NAME, NULL, RECORD);
    run_for(20 * MS);
    for (size_t i = 0; i < CLIENTS; i++)
        send_text(await_ok(pier_accept(listener, RECORD))->stream, numbered("", 10 + i));
    bool served[CLIENTS] = {0};
    for (size_t i = 0; i < CLIENTS; i++) {
        char got[2];
        await_ok(pier_read_exactly(await_ok(connects[i])->stream, got, 2, RECORD));
        served[(got[0] - '1') * 10 + got[1] - '0'] = true;
    }
    assert_null(memchr(served, false, sizeof served));
}

TEST(a_connect_to_a_full_backlog_waits_until_its_deadline_or_until_there_is_room)
{
    pier_listener *listener = listen_by(NAME, NULL);
    const pier_result *connect;
    for (size_t count = 0;; count++) {
        assert_true(count < 70000);
        connect = await(pier_timeout(loop, pier_local_connect(loop, NAME, NULL, RECORD), 300 * MS));
        if (connect->status != PIER_OK)
            break;
        pier_close(connect->stream, NULL, NULL);
    }
    assert_status(connect->status, PIER_TIMED_OUT);
    assert_null(connect->stream);
    pier_op patient = pier_local_connect(loop, NAME, NULL, RECORD);
    await_ok(pier_accept(listener, RECORD));
    await_ok(patient);
}

TEST(the_backlog_sets_how_many_clients_can_wait)
{
    listen_by(NAME, PIER_OPTS(pier_local_opts, .backlog = 20));
    for (int i = 0; i < 20; i++)
        await_ok(pier_local_connect(loop, NAME, NULL, RECORD));
    /* Linux admits one more client than the backlog says, and the BSDs half as many again. */
    pier_op more[20];
    size_t admitted = 0;
    for (size_t i = 0; i < COUNT_OF(more); i++)
        more[i] = pier_timeout(loop, pier_local_connect(loop, NAME, NULL, RECORD), 30 * MS);
    for (size_t i = 0; i < COUNT_OF(more); i++)
        admitted += await(more[i])->status == PIER_OK;
    assert_in_range(admitted, 0, 11);
    assert_status(
        pier_local_listen(loop, NAME, PIER_OPTS(pier_local_opts, .backlog = 1U << 31), RECORD),
        PIER_LIMIT);
}

TEST(a_client_can_choose_to_only_read_or_only_write)
{
    pier_listener *listener = listen_by(NAME, NULL);
    pair ends = connect_by(listener, NAME, LOCAL_OPTS(PIER_LOCAL_READ_ONLY));
    await_status(pier_write(ends.client, "x", 1, RECORD), PIER_INVALID);
    send_text(ends.server, "news");
    await_ok(pier_shutdown(ends.server, RECORD));
    expect_text(ends.client, "news");
    await_status(pier_recv(ends.client, RECORD), PIER_END);

    ends = connect_by(listener, NAME, LOCAL_OPTS(PIER_LOCAL_WRITE_ONLY));
    await_status(pier_recv(ends.client, RECORD), PIER_INVALID);
    pier_write(ends.client, patterned(MIB), MIB, NULL, NULL);
    pier_op close = pier_flush_close(ends.client, RECORD);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), MIB);
    await_ok(close);
    const pier_local_opts *neither = LOCAL_OPTS(PIER_LOCAL_READ_ONLY | PIER_LOCAL_WRITE_ONLY);
    assert_status(pier_local_connect(loop, NAME, neither, RECORD), PIER_INVALID);
}

TEST(a_client_that_has_come_and_gone_leaves_its_bytes)
{
    pier_listener *listener = listen_by(NAME, NULL);
    pier_stream *client = await_ok(pier_local_connect(loop, NAME, NULL, RECORD))->stream;
    send_text(client, "note");
    close_stream(client);
    pier_stream *server = await_ok(pier_accept(listener, RECORD))->stream;
    expect_text(server, "note");
    await_status(pier_recv(server, RECORD), PIER_END);
}

TEST(an_accept_that_is_cancelled_loses_no_client)
{
    pier_listener *listener = listen_by(NAME, NULL);
    await_status(pier_timeout(loop, pier_accept(listener, RECORD), 5 * MS), PIER_TIMED_OUT);
    for (int i = 0; i < 40; i++) {
        pier_op accept = pier_accept(listener, RECORD);
        pier_op connect = pier_local_connect(loop, NAME, NULL, RECORD);
        pier_loop_step(loop, i % 3 * MS);
        pier_cancel(loop, accept);
        pier_stream *server = await(accept)->stream;
        server = server ? server : await_ok(pier_accept(listener, RECORD))->stream;
        send_text(await_ok(connect)->stream, "hello");
        expect_text(server, "hello");
    }
}

TEST(a_name_has_one_server_and_is_free_once_that_has_closed)
{
    await_status(pier_local_connect(loop, NAME, NULL, RECORD), PIER_REFUSED);
    pier_listener *listener = listen_by(NAME, NULL);
    assert_null(
        await_status(pier_local_listen(loop, NAME, NULL, RECORD), PIER_ADDRESS_IN_USE)->listener);
    await_status(pier_timeout(loop, pier_accept(listener, RECORD), 10 * MS), PIER_TIMED_OUT);
    close_listener(listener);
    assert_string_equal(names_in(""), "");
    await_status(pier_local_connect(loop, NAME, NULL, RECORD), PIER_REFUSED);
    connect_by(listen_by(NAME, NULL), NAME, NULL);
}

TEST(a_name_is_private_unless_it_is_made_public)
{
    pair ends = connect_by(listen_by(NAME, NULL), NAME, NULL);
    assert_false(os_admits_other_users(NAME, pier_stream_native(ends.server)));
    const char *name = path_of("public 文件");
    ends = connect_by(listen_by(name, LOCAL_OPTS(PIER_LOCAL_PUBLIC)), name, NULL);
    assert_true(os_admits_other_users(name, pier_stream_native(ends.server)));
}

TEST(a_dead_servers_file_is_replaced_and_no_other_file_is)
{
    NEEDS_SOCKET_FILES();
    pier_native_close(loop, foreign_unix_listener(NAME));
    await_status(pier_local_connect(loop, NAME, NULL, RECORD), PIER_REFUSED);
    connect_by(listen_by(NAME, NULL), NAME, NULL);

    make_text("file", "precious");
    await_status(pier_local_listen(loop, path_of("file"), NULL, RECORD), PIER_ADDRESS_IN_USE);
    await_status(pier_local_connect(loop, path_of("file"), NULL, RECORD), PIER_REFUSED);
    await_status(pier_local_listen(loop, path_of("no/socket"), NULL, RECORD), PIER_NOT_FOUND);
    expect_text_in("file", "precious");
}

TEST(a_close_leaves_the_file_of_a_later_server)
{
    NEEDS_SOCKET_FILES();
    pier_listener *first = listen_by(NAME, NULL);
    assert_true(os_remove(NAME));
    pier_listener *second = listen_by(NAME, NULL);
    close_listener(first);
    connect_by(second, NAME, NULL);
}

TEST(an_abstract_name_is_no_file_or_is_unsupported)
{
    const pier_local_opts *abstract = LOCAL_OPTS(PIER_LOCAL_ABSTRACT);
    const pier_result *listened = await(pier_local_listen(loop, NAME, abstract, RECORD));
    assert_status(listened->status, os_has_abstract_names ? PIER_OK : PIER_UNSUPPORTED);
    if (listened->listener)
        connect_by(listened->listener, NAME, abstract);
    await_status(pier_local_connect(loop, NAME, NULL, RECORD), PIER_REFUSED);
    assert_string_equal(names_in(""), "");
}

TEST(no_child_would_inherit_a_local_stream)
{
    size_t before = os_count_inheritable();
    listen_by(path_of("other"), NULL);
    for (int kind = 0; kind < KINDS; kind++)
        ends_of(kind);
    assert_int_equal(os_count_inheritable(), before);
}

TEST(bad_names_and_misuse_are_refused)
{
    const char *const names[] = {"", path_of(memset(scratch(251), 'n', 250))};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        await_status(pier_local_listen(loop, names[i], NULL, RECORD), PIER_BAD_NAME);
        await_status(pier_local_connect(loop, names[i], NULL, RECORD), PIER_BAD_NAME);
    }
    pier_stream *end;
    assert_status(pier_local_listen(loop, NULL, NULL, RECORD), PIER_INVALID);
    assert_status(pier_local_listen(NULL, NAME, NULL, RECORD), PIER_INVALID);
    assert_status(pier_local_connect(loop, NAME, NULL, NULL, NULL), PIER_INVALID);
    assert_status(pier_local_listen(loop, NAME, LOCAL_OPTS(1U << 31), RECORD), PIER_UNSUPPORTED);
    assert_status(pier_local_pair(loop, &end, NULL), PIER_INVALID);
    assert_status(pier_pipe(NULL, &end, &end), PIER_INVALID);
    assert_int_equal(stats().handles, 0);
}

TEST(a_lack_of_memory_is_a_status_and_leaves_nothing)
{
    const char *name = NAME;
    size_t successes = 0;
    for (bool failed = true; failed; successes++) {
        replace_loop((pier_loop_opts){0});
        fail_allocations_after(successes);
        pair ends;
        pier_op op = pier_local_pair(loop, &ends.client, &ends.server);
        assert_true(op == PIER_OK ? ends.client && ends.server : !ends.client && !ends.server);
        for (int step = 0; step < 2 && op == PIER_OK; step++) {
            op = (step ? pier_local_connect : pier_local_listen)(loop, name, NULL, RECORD);
            op = op < 0 ? op : await(op)->status;
        }
        failed = allow_allocations();
        assert_status(op, op == PIER_OK ? PIER_OK : PIER_NO_MEMORY);
    }
    assert_true(successes > 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_byte_comes_in_order_whatever_the_writes_and_then_the_end),
        CASE(a_write_can_be_read_in_parts_and_by_either_kind_of_read),
        CASE(a_half_close_leaves_the_way_back_open),
        CASE(what_was_written_before_a_close_can_still_be_read),
        CASE(flush_then_close_sends_all_that_is_queued),
        CASE(a_write_without_a_reader_is_a_status),
        CASE(a_late_write_reports_exactly_what_arrives_however_much_the_peer_had_read),
        CASE(a_write_that_is_cancelled_while_another_thread_reads_reports_exactly_what_arrives),
        CASE(reads_that_are_cancelled_at_any_moment_lose_no_byte),
        CASE(a_close_ends_what_is_pending_first_and_so_does_freeing_the_loop),
        CASE(a_pipe_goes_one_way_and_no_local_stream_has_tcps_options),
        CASE(more_clients_than_wait_at_once_each_get_their_own_connection),
        CASE(a_connect_to_a_full_backlog_waits_until_its_deadline_or_until_there_is_room),
        CASE(the_backlog_sets_how_many_clients_can_wait),
        CASE(a_client_can_choose_to_only_read_or_only_write),
        CASE(a_client_that_has_come_and_gone_leaves_its_bytes),
        CASE(an_accept_that_is_cancelled_loses_no_client),
        CASE(a_name_has_one_server_and_is_free_once_that_has_closed),
        CASE(a_name_is_private_unless_it_is_made_public),
        CASE(a_dead_servers_file_is_replaced_and_no_other_file_is),
        CASE(a_close_leaves_the_file_of_a_later_server),
        CASE(an_abstract_name_is_no_file_or_is_unsupported),
        CASE(no_child_would_inherit_a_local_stream),
        CASE(bad_names_and_misuse_are_refused),
        CASE(a_lack_of_memory_is_a_status_and_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
