/* The names of local listeners and streams, and the credentials of their peers. */
#include "children.h"
#include "files.h"
#include "foreign.h"
#include "layers.h"

#define OPTS(...) PIER_OPTS(pier_local_opts, __VA_ARGS__)

typedef pier_status name_getter(pier_stream *stream, pier_local_name *name);

static pier_listener *listen_by(const char *name, const pier_local_opts *opts)
{
    return await_ok(pier_local_listen(loop, name, opts, RECORD))->listener;
}

static pier_local_name name_of(pier_listener *listener)
{
    pier_local_name name;
    assert_status(pier_local_listener_name(listener, &name), PIER_OK);
    assert_int_equal(name.text[name.length], 0);
    return name;
}

/* Connects with nothing but the name that the listener reports. */
static pair dial(pier_listener *listener)
{
    pier_local_name name = name_of(listener);
    const pier_local_opts *opts = OPTS(.flags = name.flags, .name_length = name.length);
    pier_stream *client = await_ok(pier_local_connect(loop, name.text, opts, RECORD))->stream;
    return (pair){client, await_ok(pier_accept(listener, RECORD))->stream};
}

static pair make_pair(void)
{
    pair made;
    assert_status(pier_local_pair(loop, &made.client, &made.server), PIER_OK);
    return made;
}

static void expect_name(name_getter *get, pier_stream *stream, pier_local_name expected)
{
    pier_local_name name;
    memset(&name, 1, sizeof name);
    assert_status(get(stream, &name), PIER_OK);
    assert_int_equal(name.flags, expected.flags);
    assert_int_equal(name.length, expected.length);
    assert_memory_equal(name.text, expected.text, name.length + 1);
}

static void expect_names(pair ends, pier_local_name server)
{
    expect_name(pier_local_own_name, ends.server, server);
    expect_name(pier_local_peer_name, ends.client, server);
    expect_name(pier_local_own_name, ends.client, (pier_local_name){0});
    expect_name(pier_local_peer_name, ends.server, (pier_local_name){0});
}

/* Compares with the owner of the test's directory, and with the process id that a pair reports. The
 * topic socket_passing checks the id of another process. */
static void expect_this_process(pier_stream *stream)
{
    pier_credentials peer;
    pier_credentials own;
    assert_status(pier_local_peer_credentials(stream, &peer), PIER_OK);
    assert_status(pier_local_peer_credentials(make_pair().server, &own), PIER_OK);
    assert_true(peer.is_same_user && peer.process_id > 0);
    assert_int_equal(peer.process_id, own.process_id);
    assert_string_equal(peer.sid, own.sid);
    if (os_has_unix_sockets) {
        const pier_stat *file = await_ok(pier_fs_stat(loop, path_of(""), RECORD))->stat;
        assert_int_equal(peer.user_id, file->owner);
        /* The BSDs give a new directory the group of its parent. */
        assert_true(os_has_abstract_names ? peer.group_id == file->group : peer.group_id >= 0);
        assert_string_equal(peer.sid, "");
    } else {
        assert_true(peer.user_id == -1 && peer.group_id == -1);
        assert_memory_equal(peer.sid, "S-1-5-", 6);
    }
}

TEST(the_listener_and_the_servers_end_have_the_name_and_the_clients_end_has_none)
{
    const char *path = path_of("door 文件");
    pier_listener *listener = listen_by(path, NULL);
    pier_local_name name = name_of(listener);
    assert_int_equal(name.flags, 0);
    assert_int_equal(name.length, strlen(name.text));
    if (os_has_unix_sockets)
        assert_string_equal(name.text, path);
    else
        assert_true(strstr(name.text, "\\\\.\\pipe\\") == name.text &&
                    strstr(name.text, "\\door 文件"));
    pair ends = dial(listener);
    close_listener(listener);
    expect_names(ends, name);
    expect_names(with_blocks(ends), name);
    expect_names(make_pair(), (pier_local_name){0});
}

TEST(the_longest_name_comes_back_whole)
{
    char *text = scratch(PIER_LOCAL_NAME_SIZE);
    size_t length = (size_t)snprintf(text, PIER_LOCAL_NAME_SIZE, "%s", path_of(""));
    size_t most = os_has_abstract_names ? 107 : os_has_unix_sockets ? 103 : 247;
    for (const char *letter = os_has_unix_sockets ? "n" : "文"; length < most; length++)
        memcpy(text + strlen(text), letter, strlen(letter) + 1);
    pier_listener *listener = listen_by(text, NULL);
    assert_true(name_of(listener).length >= strlen(text));
    expect_names(dial(listener), name_of(listener));
}

TEST(an_abstract_name_may_have_any_bytes)
{
    SKIP_UNLESS(os_has_abstract_names, "only Linux has abstract names");
    pier_local_name given = {PIER_LOCAL_ABSTRACT, 107};
    assert_status(pier_random(loop, given.text, given.length), PIER_OK);
    given.text[0] = given.text[50] = given.text[106] = '\0';
    pier_listener *listener = listen_by(given.text, OPTS(.flags = given.flags, .name_length = 107));
    expect_names(dial(listener), given);
    const pier_local_opts *shorter = OPTS(.flags = given.flags, .name_length = 106);
    await_status(pier_local_connect(loop, given.text, shorter, RECORD), PIER_REFUSED);
}

TEST(a_length_ends_a_name_and_a_path_has_no_zero_byte)
{
    const char *path = path_of("door");
    uint32_t length = (uint32_t)strlen(path);
    listen_by(path_of("doorway"), OPTS(.name_length = length));
    await_ok(pier_local_connect(loop, path, NULL, RECORD));
    await_status(pier_local_connect(loop, path, OPTS(.name_length = length + 1), RECORD),
                 PIER_BAD_NAME);
    const char *huge = memset(scratch(2000), 'n', 2000);
    await_status(pier_local_listen(loop, huge, OPTS(.name_length = 2000), RECORD), PIER_BAD_NAME);
    assert_status(pier_local_listen(loop, path, OPTS(.name_length = UINT32_MAX), RECORD),
                  PIER_LIMIT);
}

TEST(an_adopted_listener_has_its_name)
{
    SKIP_UNLESS(os_has_unix_sockets, "a pipe's listener cannot be adopted");
    pier_listener *listener;
    assert_status(pier_adopt_listener(loop, foreign_unix_listener(path_of("door")), &listener),
                  PIER_OK);
    assert_string_equal(name_of(listener).text, path_of("door"));
    expect_names(dial(listener), name_of(listener));
}

TEST(a_standard_stream_answers_even_while_a_read_is_pending)
{
    pier_listener *listener = listen_by(path_of("door"), NULL);
    pair ends = dial(listener);
    ends.client = standard_on(PIER_STDIN, pier_stream_native(ends.client));
    pier_op read = pier_recv(ends.client, RECORD);
    pier_loop_step(loop, MS);
    expect_names(ends, name_of(listener));
    expect_this_process(ends.client);
    send_text(ends.server, "x");
    await_ok(read);
}

TEST(both_ends_know_their_peer_before_any_byte_and_through_layers)
{
    pair all[] = {dial(listen_by(path_of("door"), NULL)), make_pair(), with_blocks(make_pair())};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        expect_this_process(all[i].client);
        expect_this_process(all[i].server);
    }
}

static void expect_no_answer(pier_stream *stream, pier_status status)
{
    pier_local_name name = {1, 1, "x"};
    pier_credentials peer = {.sid = "S", .is_same_user = true};
    assert_status(pier_local_own_name(stream, &name), status);
    assert_status(pier_local_peer_name(stream, &name), status);
    assert_true(name.flags == 0 && name.length == 0 && name.text[0] == '\0');
    assert_status(pier_local_peer_credentials(stream, &peer), status);
    assert_true(peer.process_id == -1 && peer.user_id == -1 && peer.group_id == -1);
    assert_true(peer.sid[0] == '\0' && !peer.is_same_user);
}

TEST(any_other_handle_has_no_name_and_its_peer_does_not_look_like_root)
{
    pair piped;
    pier_native writer;
    assert_status(pier_pipe(loop, &piped.server, &piped.client), PIER_OK);
    pier_stream *others[] = {NULL, connect_pair().client, memory_pair().client, piped.server,
                             reader_of_new_pipe(&writer)};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        expect_no_answer(others[i], PIER_INVALID);
    pier_native_close(loop, writer);

    pier_local_name name;
    pair ends = make_pair();
    pier_listener *listener = listen_by(path_of("door"), NULL);
    assert_status(pier_local_own_name(ends.client, NULL), PIER_INVALID);
    assert_status(pier_local_peer_credentials(ends.client, NULL), PIER_INVALID);
    assert_status(pier_local_listener_name(listener, NULL), PIER_INVALID);
    assert_status(pier_local_listener_name(NULL, &name), PIER_INVALID);
    assert_status(pier_local_listener_name(listen_on("127.0.0.1", NULL), &name), PIER_INVALID);
    pier_listener_close(listener, NULL, NULL);
    assert_status(pier_local_listener_name(listener, &name), PIER_CLOSED);
    pier_close(ends.client, NULL, NULL);
    expect_no_answer(ends.client, PIER_CLOSED);
}

static void keep_stream(void *kept, pier_stream *stream)
{
    *(pier_stream **)kept = stream;
}

static pier_stream *move_stream(pier_stream *stream)
{
    pier_detached *detached;
    assert_status(pier_stream_detach(stream, &detached), PIER_OK);
    assert_status(pier_stream_attach(loop, detached, &stream), PIER_OK);
    return stream;
}

/* Serves a new listener, and returns its first connection. */
static pair serve_one(pier_server **server, pier_local_name *name)
{
    static pair ends;
    ends.server = NULL;
    pier_listener *listener = listen_by(path_of("door"), NULL);
    *name = name_of(listener);
    assert_status(pier_serve_listener(listener, NULL, keep_stream, &ends.server, server), PIER_OK);
    ends.client = await_ok(pier_local_connect(loop, name->text, NULL, RECORD))->stream;
    RUN_UNTIL(ends.server);
    return ends;
}

TEST(a_stream_that_is_served_or_moved_keeps_its_names_and_its_peer)
{
    pier_server *server;
    pier_local_name name;
    pair ends = serve_one(&server, &name);
    for (int moves = 0; moves < 2; moves++) {
        expect_names(ends, name);
        expect_this_process(ends.client);
        expect_this_process(ends.server);
        ends = (pair){move_stream(ends.client), move_stream(ends.server)};
    }
}

TEST(a_stream_that_its_server_has_reset_counts_as_closed)
{
    pier_server *server;
    pier_local_name name;
    pair ends = serve_one(&server, &name);
    pier_op receive = pier_recv_socket(ends.server, RECORD);
    pier_op *closed = new_tag();
    assert_status(pier_server_close(server, record_tagged, closed), PIER_OK);
    await_ok(*closed);
    await_status(receive, PIER_CLOSED);
    expect_no_answer(ends.server, PIER_CLOSED);
    pier_native socket = pier_stream_native(connect_pair().client);
    assert_status(pier_send_socket(ends.server, socket, RECORD), PIER_CLOSED);
    assert_status(pier_recv_socket(ends.server, RECORD), PIER_CLOSED);
    pier_status refusal = os_has_unix_sockets ? PIER_CLOSED : PIER_UNSUPPORTED;
    assert_status(pier_write_natives(ends.server, "x", 1, &socket, 1, RECORD), refusal);
    assert_status(pier_recv_natives(ends.server, RECORD), refusal);
}

TEST(a_pipe_that_a_shutdown_has_closed_counts_as_closed)
{
    SKIP_UNLESS(!os_has_unix_sockets, "a shutdown leaves a Unix socket open");
    listen_by(path_of("door"), NULL);
    const pier_local_opts *opts = OPTS(.flags = PIER_LOCAL_WRITE_ONLY);
    pier_stream *client = await_ok(pier_local_connect(loop, path_of("door"), opts, RECORD))->stream;
    pier_op send = pier_send_socket(client, pier_stream_native(connect_pair().client), RECORD);
    await_ok(pier_shutdown(client, RECORD));
    expect_no_answer(client, PIER_CLOSED);
    await_status(send, PIER_RESET);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_listener_and_the_servers_end_have_the_name_and_the_clients_end_has_none),
        CASE(the_longest_name_comes_back_whole),
        CASE(an_abstract_name_may_have_any_bytes),
        CASE(a_length_ends_a_name_and_a_path_has_no_zero_byte),
        CASE(an_adopted_listener_has_its_name),
        CASE(a_standard_stream_answers_even_while_a_read_is_pending),
        CASE(both_ends_know_their_peer_before_any_byte_and_through_layers),
        CASE(any_other_handle_has_no_name_and_its_peer_does_not_look_like_root),
        CASE(a_stream_that_is_served_or_moved_keeps_its_names_and_its_peer),
        CASE(a_stream_that_its_server_has_reset_counts_as_closed),
        CASE(a_pipe_that_a_shutdown_has_closed_counts_as_closed),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
