/* pier_send_socket() and pier_recv_socket(). For a second process, this program starts itself with
 * the arguments of work(). */
#include "children.h"
#include "files.h"
#include "foreign.h"
#include "layers.h"
#include "network.h"

/* The worker's process has no fixture. It runs one operation at a time. */
static pier_result latest;
static pier_native latest_socket;

static void keep_latest(void *user, const pier_result *result)
{
    (void)user;
    latest = *result;
    latest_socket = result->natives ? result->natives[0] : PIER_NO_NATIVE;
}
#define LATEST keep_latest, NULL

static bool succeeds(pier_op op)
{
    return pier_timeout(loop, op, TEST_TIMEOUT) > 0 && pier_loop_run(loop) == PIER_OK &&
           latest.status == PIER_OK;
}

static bool greet(pier_stream *stream)
{
    return succeeds(pier_write(stream, "worker", 6, LATEST));
}

static bool serve(pier_native socket)
{
    pier_stream *stream;
    pier_listener *listener;
    pier_udp *udp;
    if (pier_adopt_stream(loop, socket, &stream) == PIER_OK)
        return greet(stream);
    if (pier_adopt_listener(loop, socket, &listener) == PIER_OK)
        return succeeds(pier_accept(listener, LATEST)) && greet(latest.stream);
    return pier_adopt_udp(loop, socket, &udp) == PIER_OK &&
           succeeds(pier_udp_send(udp, "worker", 6, NULL, LATEST));
}

static bool serve_all(pier_stream *master)
{
    while (succeeds(pier_recv_socket(master, LATEST))) {
        if (!serve(latest_socket))
            return false;
    }
    return latest.status == PIER_END;
}

static bool send_a_listener(pier_stream *master)
{
    pier_listener *listener;
    return pier_listen(loop, "127.0.0.1", 0, NULL, &listener) == PIER_OK &&
           succeeds(pier_send_socket(master, pier_listener_native(listener), LATEST));
}

/* `channel` is "standard", "adopted", the number of an inherited native handle, or a name. */
static pier_stream *open_channel(const char *channel, bool serves)
{
    char *end;
    pier_native native = (pier_native)strtoll(channel, &end, 10);
    pier_stream *master = NULL;
    if (strcmp(channel, "standard") == 0) {
        pier_stdio(loop, serves ? PIER_STDIN : PIER_STDOUT, &master);
    } else if (strcmp(channel, "adopted") == 0) {
        pier_stdio(loop, PIER_STDIN, &master);
        pier_stream_release(master, &native, NULL);
        pier_adopt_stream(loop, native, &master);
    } else if (!*end) {
        pier_adopt_stream(loop, native, &master);
    } else if (succeeds(pier_local_connect(loop, channel, NULL, LATEST))) {
        master = latest.stream;
    }
    return master;
}

static bool work(const char *job, const char *channel)
{
    if (pier_loop_new(NULL, &loop) != PIER_OK)
        return false;
    bool serves = strcmp(job, "serve") == 0;
    pier_stream *master = open_channel(channel, serves);
    bool is_done = master && (serves ? serve_all : send_a_listener)(master);
    pier_loop_free(loop);
    return is_done;
}

static pair make_pair(void)
{
    pair made;
    assert_status(pier_local_pair(loop, &made.client, &made.server), PIER_OK);
    return made;
}

enum { BY_NAME, INHERITED, ADOPTED_DUPLEX_PIPE, STANDARD_DUPLEX_PIPE, WAYS };

static pier_stream *start_worker(int way, const char *job, pier_process **process)
{
    if (way == BY_NAME) {
        const char *name = path_of("master");
        pier_listener *door = await_ok(pier_local_listen(loop, name, NULL, RECORD))->listener;
        *process = start_child(WORDS(own_program, job, name), NULL).process;
        return await_ok(pier_accept(door, RECORD))->stream;
    }
    if (way != INHERITED) {
        bool is_output = way == STANDARD_DUPLEX_PIPE && strcmp(job, "send") == 0;
        pier_spawn_opts opts = {sizeof opts};
        (is_output ? &opts.output : &opts.input)->to = PIER_TO_DUPLEX_PIPE;
        const char *channel = way == STANDARD_DUPLEX_PIPE ? "standard" : "adopted";
        const pier_result *started =
            await_ok(pier_spawn(loop, WORDS(own_program, job, channel), &opts, RECORD));
        *process = started->process;
        return started->pipes[is_output ? PIER_STDOUT : PIER_STDIN];
    }
    pair ends = make_pair();
    pier_native theirs = pier_stream_native(ends.client);
    const char *number = numbered("", (size_t)os_make_inheritable(theirs, 0));
    const pier_spawn_opts *opts = SPAWN_OPTS(.extras = &theirs, .extra_count = 1);
    *process = start_child(WORDS(own_program, job, number), opts).process;
    close_stream(ends.client);
    return ends.server;
}

static pier_op send_stream(pier_stream *channel, pier_stream *stream)
{
    return pier_send_socket(channel, pier_stream_native(stream), RECORD);
}

static pier_stream *dial(uint16_t port)
{
    return await_ok(pier_connect(loop, "127.0.0.1", port, NULL, RECORD))->stream;
}

/* Asserts that `receive` gets a socket whose peer is `client`. */
static void expect_socket_of(pier_stream *client, pier_op receive)
{
    const pier_result *got = await_ok(receive);
    assert_int_equal(got->count, 1);
    pier_stream *adopted;
    assert_status(pier_adopt_stream(loop, got->natives[0], &adopted), PIER_OK);
    send_text(adopted, "passed");
    expect_text(client, "passed");
    close_stream(adopted);
}

/* Asserts that no duplicate keeps the connection open. */
static void expect_no_duplicate(pair tcp)
{
    close_stream(tcp.server);
    await_status(pier_recv(tcp.client, RECORD), PIER_END);
}

/* Starts a send, and returns its id after a cancelled receive has read its message. */
static pier_op leave_half_done(pair ends, pier_stream *sent)
{
    pier_op send = send_stream(ends.client, sent);
    send_text(ends.client, "x");
    pier_op receive = pier_recv_socket(ends.server, RECORD);
    pier_cancel(loop, receive);
    await_status(receive, PIER_CANCELLED);
    expect_text(ends.server, "x");
    return send;
}

TEST(a_master_hands_a_connection_a_listener_and_a_udp_socket_to_another_process)
{
    for (int way = 0; way < WAYS; way++) {
        pier_process *process;
        pier_stream *worker = start_worker(way, "serve", &process);
        pair tcp = connect_pair();
        await_ok(send_stream(worker, tcp.server));
        close_stream(tcp.server);
        expect_text(tcp.client, "worker");

        pier_listener *listener = listen_on("127.0.0.1", NULL);
        uint16_t port = port_of(listener);
        await_ok(pier_send_socket(worker, pier_listener_native(listener), RECORD));
        close_listener(listener);
        expect_text(dial(port), "worker");

        pier_udp *ours = open_udp("127.0.0.1", NULL);
        pier_udp *theirs = open_udp("127.0.0.1", NULL);
        assert_status(pier_udp_connect(theirs, addr_of_socket(ours)), PIER_OK);
        await_ok(pier_send_socket(worker, pier_udp_native(theirs), RECORD));
        close_udp(theirs);
        close_stream(worker);
        expect_datagram(ours, "worker");
        expect_exit(process, 0, 0);
    }
}

TEST(sockets_that_the_master_has_used_work_in_the_other_process)
{
    pier_process *process;
    pier_stream *worker = start_worker(BY_NAME, "serve", &process);
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    pair tcp = connect_to(listener, "127.0.0.1", NULL);
    await_status(pier_timeout(loop, pier_recv(tcp.server, RECORD), MS), PIER_TIMED_OUT);
    await_ok(send_stream(worker, tcp.server));
    expect_text(tcp.client, "worker");

    await_ok(pier_send_socket(worker, pier_listener_native(listener), RECORD));
    expect_text(dial(port_of(listener)), "worker");
    close_stream(worker);
    expect_exit(process, 0, 0);
}

TEST(a_socket_outlives_the_process_that_sent_it)
{
    for (int way = 0; way < WAYS; way++) {
        pier_process *process;
        pier_stream *worker = start_worker(way, "send", &process);
        const pier_result *got = await_ok(pier_recv_socket(worker, RECORD));
        expect_exit(process, 0, 0);
        pier_listener *listener;
        assert_status(pier_adopt_listener(loop, got->natives[0], &listener), PIER_OK);
        pair tcp = connect_to(listener, "127.0.0.1", NULL);
        send_text(tcp.client, "alive");
        expect_text(tcp.server, "alive");
    }
}

TEST(a_peer_in_another_process_has_its_own_id_and_gets_nothing_if_it_exits)
{
    pier_process *process;
    pier_stream *worker = start_worker(BY_NAME, "send", &process);
    pier_credentials peer;
    assert_status(pier_local_peer_credentials(worker, &peer), PIER_OK);
    assert_int_equal(peer.process_id, pier_process_id(process));
    assert_true(peer.is_same_user);

    pair tcp = connect_pair();
    pier_op send = send_stream(worker, tcp.server);
    send_text(worker, "behind");
    assert_status(pier_process_kill(process, PIER_SIGNAL_KILL), PIER_OK);
    await_status(send, PIER_RESET);
    await_ok(pier_process_wait(process, RECORD));
    expect_no_duplicate(tcp);
}

TEST(sockets_keep_their_places_among_bytes_and_frames)
{
    pair ends = make_pair();
    pair tcp[] = {connect_pair(), connect_pair(), connect_pair()};
    pier_write(ends.client, "one", 3, NULL, NULL);
    pier_op first = send_stream(ends.client, tcp[0].server);
    pier_write(ends.client, "two\n", 4, NULL, NULL);
    send_stream(ends.client, tcp[1].server);
    pier_op last = send_stream(ends.client, tcp[2].server);
    send_text(ends.client, "three");
    assert_null(outcome_of(first));

    size_t inheritable = os_count_inheritable();
    expect_text(ends.server, "one");
    pier_op receive = pier_recv_socket(ends.server, RECORD);
    pier_op line = pier_read_frame(ends.server, PIER_FRAMING(PIER_FRAME_LINE), RECORD);
    assert_ptr_equal(await_ok(receive)->stream, ends.server);
    assert_int_equal(os_count_inheritable(), inheritable);
    expect_socket_of(tcp[0].client, receive);
    assert_int_equal(await_ok(line)->bytes, 3);
    assert_ptr_equal(await_ok(first)->stream, ends.client);
    for (size_t i = 1; i < COUNT_OF(tcp); i++)
        expect_socket_of(tcp[i].client, pier_recv_socket(ends.server, RECORD));
    expect_text(ends.server, "three");
    await_ok(last);
    close_stream(ends.client);
    await_status(pier_recv_socket(ends.server, RECORD), PIER_END);
}

TEST(an_adopted_blocking_pipe_carries_sockets_while_a_read_is_pending)
{
    pier_native natives[2];
    pair ends;
    os_two_way_pipe(natives);
    assert_status(pier_adopt_stream(loop, natives[0], &ends.server), PIER_OK);
    assert_status(pier_adopt_stream(loop, natives[1], &ends.client), PIER_OK);
    pair tcp = connect_pair();
    pier_op back = pier_recv_socket(ends.client, RECORD);
    assert_loop_sleeps();
    pier_op send = send_stream(ends.client, tcp.server);
    pier_native_close(loop, await_ok(pier_recv_socket(ends.server, RECORD))->natives[0]);
    await_ok(send);
    await_ok(send_stream(ends.server, tcp.server));
    expect_socket_of(tcp.client, back);
}

TEST(a_standard_stream_carries_sockets_among_its_lines)
{
    pier_native natives[2];
    os_two_way_pipe(natives);
    pair ends = {standard_from(PIER_STDOUT, natives[0]), standard_from(PIER_STDIN, natives[1])};
    pair tcp = connect_pair();
    await_status(pier_timeout(loop, pier_recv_socket(ends.server, RECORD), MS), PIER_TIMED_OUT);
    pier_write(ends.client, "one\n", 4, NULL, NULL);
    pier_op send = send_stream(ends.client, tcp.server);
    send_text(ends.client, "two");

    pier_op line = pier_read_frame(ends.server, PIER_FRAMING(PIER_FRAME_LINE), RECORD);
    assert_int_equal(await_ok(line)->bytes, 3);
    expect_socket_of(tcp.client, pier_recv_socket(ends.server, RECORD));
    expect_text(ends.server, "two");
    await_ok(send);
    close_stream(ends.client);
    await_status(pier_recv_socket(ends.server, RECORD), PIER_END);
}

TEST(the_peer_gets_the_right_socket_although_another_has_its_number_by_then)
{
    pair ends = make_pair();
    pair tcp = connect_pair();
    pier_op send = send_stream(ends.client, tcp.server);
    close_stream(tcp.server);
    for (int i = 0; i < 4; i++)
        open_udp("127.0.0.1", NULL);
    expect_socket_of(tcp.client, pier_recv_socket(ends.server, RECORD));
    await_ok(send);
    await_status(pier_recv(tcp.client, RECORD), PIER_END);
}

TEST(a_withdrawn_socket_never_arrives_and_the_stream_goes_on)
{
    pair ends = make_pair();
    for (int is_written = 0; is_written < 2; is_written++) {
        pair tcp = connect_pair();
        pier_op send = send_stream(ends.client, tcp.server);
        if (is_written)
            send_text(ends.client, "");
        await_status(pier_timeout(loop, send, is_written ? MS : -1), PIER_TIMED_OUT);
        expect_no_duplicate(tcp);
        send_text(ends.client, "after");
        assert_null(await_status(pier_recv_socket(ends.server, RECORD), PIER_ABORTED)->natives);
        expect_text(ends.server, "after");
    }
}

TEST(a_receive_that_ends_half_done_leaves_the_socket_for_the_next)
{
    pair ends = make_pair();
    pair tcp = connect_pair();
    await_ok(leave_half_done(ends, tcp.server));
    await_status(pier_deadline(loop, pier_recv_socket(ends.server, RECORD), 0), PIER_TIMED_OUT);
    assert_status(pier_stream_detach(ends.server, &(pier_detached *){NULL}), PIER_BUSY);
    expect_socket_of(tcp.client, pier_timeout(loop, pier_recv_socket(ends.server, RECORD), 0));
}

TEST(a_receive_whose_deadline_has_passed_consumes_nothing)
{
    pair ends = make_pair();
    pair tcp = connect_pair();
    send_text(ends.client, "text");
    pier_op send = send_stream(ends.client, tcp.server);
    await_status(pier_deadline(loop, pier_recv_socket(ends.server, RECORD), 0), PIER_TIMED_OUT);
    expect_text(ends.server, "text");
    await_status(pier_deadline(loop, pier_recv_socket(ends.server, RECORD), 0), PIER_TIMED_OUT);
    expect_socket_of(tcp.client, pier_recv_socket(ends.server, RECORD));
    await_ok(send);
}

TEST(a_program_can_poll_for_a_socket)
{
    pair ends = make_pair();
    pair tcp = connect_pair();
    pier_op send = send_stream(ends.client, tcp.server);
    pier_op receive;
    RUN_UNTIL(
        await(receive = pier_timeout(loop, pier_recv_socket(ends.server, RECORD), 0))->status !=
        PIER_TIMED_OUT);
    expect_socket_of(tcp.client, receive);
    await_ok(send);
}

TEST(whenever_either_side_is_interrupted_both_agree_on_the_outcome)
{
    pair ends = make_pair();
    pier_native socket = pier_udp_native(open_udp("127.0.0.1", NULL));
    for (int round = 0; round < 16; round++) {
        pier_op send = pier_send_socket(ends.client, socket, RECORD);
        pier_op receive = pier_recv_socket(ends.server, RECORD);
        for (int step = 0; step < round / 2; step++)
            pier_loop_step(loop, 0);
        pier_cancel(loop, round % 2 ? send : receive);
        if (await(receive)->status == PIER_CANCELLED)
            receive = pier_recv_socket(ends.server, RECORD);
        bool has_arrived = await(receive)->status == PIER_OK;
        assert_status(await(receive)->status, has_arrived ? PIER_OK : PIER_ABORTED);
        await_status(send, has_arrived ? PIER_OK : PIER_CANCELLED);
        if (has_arrived)
            pier_native_close(loop, await(receive)->natives[0]);
    }
}

TEST(a_receiver_that_closes_keeps_no_duplicate)
{
    pair ends = make_pair();
    pair tcp = connect_pair();
    pier_op unread = send_stream(ends.client, tcp.server);
    send_text(ends.client, "");
    close_stream(ends.server);
    await_status(unread, PIER_RESET);
    await_status(send_stream(ends.client, tcp.server), PIER_RESET);

    ends = make_pair();
    await_ok(leave_half_done(ends, tcp.server));
    close_stream(ends.server);
    expect_no_duplicate(tcp);
}

TEST(a_sender_on_a_blocking_pipe_learns_that_the_receiver_has_closed)
{
    for (int is_reading = 0; is_reading < 2; is_reading++) {
        pier_native natives[2];
        pier_stream *sender;
        os_two_way_pipe(natives);
        assert_status(pier_adopt_stream(loop, natives[1], &sender), PIER_OK);
        if (is_reading)
            pier_recv(sender, RECORD);
        pier_op send = send_stream(sender, connect_pair().server);
        send_text(sender, "behind");
        pier_native_close(loop, natives[0]);
        await_status(send, PIER_RESET);
        close_stream(sender);
    }
}

TEST(a_close_ends_both_operations_first_and_so_does_freeing_the_loop)
{
    pair tcp = connect_pair();
    pair ends = make_pair();
    pier_op send = send_stream(ends.client, tcp.server);
    pier_op receive = pier_recv_socket(ends.client, RECORD);
    assert_loop_sleeps();
    close_stream(ends.client);
    assert_status(outcome_of(send)->result.status, PIER_CLOSED);
    assert_status(outcome_of(receive)->result.status, PIER_CLOSED);
    await_status(pier_recv_socket(ends.server, RECORD), PIER_ABORTED);

    ends = make_pair();
    send = send_stream(ends.client, tcp.server);
    pier_op behind = pier_write(ends.client, "x", 1, RECORD);
    pier_flush_close(ends.client, NULL, NULL);
    await_status(send, PIER_CLOSED);
    await_ok(behind);

    ends = make_pair();
    stall(ends.client);
    send = send_stream(ends.client, tcp.server);
    receive = pier_recv_socket(make_pair().client, RECORD);
    leave_half_done(make_pair(), tcp.server);
    free_loop();
    await_status(send, PIER_CLOSED);
    await_status(receive, PIER_CLOSED);
}

TEST(other_bytes_are_not_a_socket)
{
    const size_t sizes[] = {1, 39, 40, 1000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        pair ends = make_pair();
        await_ok(pier_write(ends.client, memset(scratch(1000), 0xf5, 1000), sizes[i], RECORD));
        await_ok(pier_shutdown(ends.client, RECORD));
        assert_null(await_status(pier_recv_socket(ends.server, RECORD), PIER_BAD_FRAME)->natives);
    }
}

TEST(descriptors_that_are_not_an_offer_are_closed)
{
    SKIP_UNLESS(os_has_unix_sockets, "Windows passes no descriptors");
    make_text("file", "contents");
    pier_native file = pier_file_native(open_file("file", PIER_FILE_READ));
    pier_native socket = pier_stream_native(make_pair().client);
    pair ends = make_pair();
    pier_write_natives(ends.client, "\xf5", 1, &file, 1, NULL, NULL);
    pier_write_natives(ends.client, "x", 1, &socket, 1, NULL, NULL);
    pier_write_natives(ends.client, "\xf5", 1, (pier_native[]){socket, socket}, 2, NULL, NULL);
    pair channel = make_pair();
    pier_native far = pier_stream_native(channel.server);
    pier_write_natives(ends.client, "\xf5", 1, &far, 1, NULL, NULL);
    pier_write_natives(channel.client, "\xf5", 1, &file, 1, NULL, NULL);
    for (int i = 0; i < 4; i++)
        await_status(pier_recv_socket(ends.server, RECORD), PIER_BAD_FRAME);
}

TEST(a_process_without_room_for_the_socket_can_receive_it_later)
{
    pair ends = make_pair();
    pair tcp = connect_pair();
    await_ok(leave_half_done(ends, tcp.server));
    SKIP_UNLESS(os_forbid_new_descriptors(), "this OS has no limit on descriptors");
    pier_status status = await(pier_recv_socket(ends.server, RECORD))->status;
    os_restore_limits();
    assert_status(status, PIER_NO_DESCRIPTORS);
    expect_socket_of(tcp.client, pier_recv_socket(ends.server, RECORD));
}

TEST(misuse_is_refused_and_writes_nothing)
{
    pair ends = make_pair();
    pair tcp = connect_pair();
    pair piped;
    assert_status(pier_pipe(loop, &piped.server, &piped.client), PIER_OK);
    pier_stream *others[] = {tcp.client, piped.client, memory_pair().client,
                             with_blocks(make_pair()).client};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_status(send_stream(others[i], tcp.server), PIER_UNSUPPORTED);
        assert_status(pier_recv_socket(others[i], RECORD), PIER_UNSUPPORTED);
    }
    assert_status(send_stream(NULL, tcp.server), PIER_INVALID);
    assert_status(pier_recv_socket(NULL, RECORD), PIER_INVALID);
    assert_status(pier_recv_socket(ends.server, NULL, NULL), PIER_INVALID);
    await_status(pier_send_socket(ends.client, PIER_NO_NATIVE, RECORD), PIER_INVALID);
    await_status(send_stream(ends.client, piped.client), PIER_INVALID);

    pier_op receive = pier_recv_socket(ends.server, RECORD);
    assert_status(pier_recv_socket(ends.server, RECORD), PIER_LIMIT);
    await_ok(pier_shutdown(ends.client, RECORD));
    assert_status(send_stream(ends.client, tcp.server), PIER_CLOSED);
    await_status(receive, PIER_END);
}

int main(int count, char **arguments)
{
    if (count == 3)
        return !work(arguments[1], arguments[2]);
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        CASE(a_master_hands_a_connection_a_listener_and_a_udp_socket_to_another_process),
        CASE(sockets_that_the_master_has_used_work_in_the_other_process),
        CASE(a_socket_outlives_the_process_that_sent_it),
        CASE(a_peer_in_another_process_has_its_own_id_and_gets_nothing_if_it_exits),
        CASE(sockets_keep_their_places_among_bytes_and_frames),
        CASE(an_adopted_blocking_pipe_carries_sockets_while_a_read_is_pending),
        CASE(a_standard_stream_carries_sockets_among_its_lines),
        CASE(the_peer_gets_the_right_socket_although_another_has_its_number_by_then),
        CASE(a_withdrawn_socket_never_arrives_and_the_stream_goes_on),
        CASE(a_receive_that_ends_half_done_leaves_the_socket_for_the_next),
        CASE(a_receive_whose_deadline_has_passed_consumes_nothing),
        CASE(a_program_can_poll_for_a_socket),
        CASE(whenever_either_side_is_interrupted_both_agree_on_the_outcome),
        CASE(a_receiver_that_closes_keeps_no_duplicate),
        CASE(a_sender_on_a_blocking_pipe_learns_that_the_receiver_has_closed),
        CASE(a_close_ends_both_operations_first_and_so_does_freeing_the_loop),
        CASE(other_bytes_are_not_a_socket),
        CASE(descriptors_that_are_not_an_offer_are_closed),
        CASE(a_process_without_room_for_the_socket_can_receive_it_later),
        CASE(misuse_is_refused_and_writes_nothing),
    };
    return cmocka_run_group_tests(tests, warm_up_children, NULL);
}
