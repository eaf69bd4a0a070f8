/* Deadlines that have already passed when they are set. */
#include "children.h"
#include "foreign.h"
#include "network.h"
#include "watching.h"

#define HOST "127.0.0.1"

/* Long enough for input on loopback to reach the receiving socket. */
#define SETTLE (20 * MS)

static pier_op overdue(pier_op op)
{
    return pier_deadline(loop, op, pier_now(loop));
}

static void expect_nothing(pier_op op)
{
    const pier_result *result = await_status(op, PIER_TIMED_OUT);
    assert_true(result->bytes == 0 && result->count == 0 && result->os_error == 0);
    assert_null(result->buf);
}

enum { READ, EXACT_READ, RECEIVE, FRAME_READ, READ_KINDS };

static pier_op start_read(pier_stream *stream, int kind, pier_cb *cb, void *user)
{
    static char into[4];
    switch (kind) {
    case READ:
        return pier_read(stream, into, sizeof into, cb, user);
    case EXACT_READ:
        return pier_read_exactly(stream, into, sizeof into, cb, user);
    case RECEIVE:
        return pier_recv(stream, cb, user);
    default:
        return pier_read_frame(stream, PIER_FRAMING(PIER_FRAME_LINE), cb, user);
    }
}

static void expect_line(pier_stream *stream, const char *text)
{
    const pier_result *line = await_ok(start_read(stream, FRAME_READ, RECORD));
    assert_int_equal(line->bytes, strlen(text));
    assert_memory_equal(line->data, text, strlen(text));
}

/* Checks three states in turn: the input is in the OS, it is in the read-ahead, and it has
 * ended. */
static void check_reads(pair ends, int kind)
{
    send_text(ends.client, "one\ntwo\nthree\n");
    await_ok(pier_shutdown(ends.client, RECORD));
    run_for(SETTLE);
    for (int i = 0; i < 3; i++)
        expect_nothing(overdue(start_read(ends.server, kind, RECORD)));
    expect_line(ends.server, "one");

    pier_op both[] = {start_read(ends.server, kind, RECORD), start_read(ends.server, kind, RECORD)};
    overdue(both[0]);
    overdue(both[1]);
    pier_op next = start_read(ends.server, FRAME_READ, RECORD);
    expect_nothing(both[0]);
    expect_nothing(both[1]);
    assert_memory_equal(await_ok(next)->data, "two", 3);
    expect_text(ends.server, "three\n");

    for (int i = 0; i < 2; i++) {
        expect_nothing(overdue(start_read(ends.server, kind, RECORD)));
        await_status(start_read(ends.server, kind, RECORD), PIER_END);
    }
}

TEST(an_overdue_read_times_out_and_its_input_stays_for_the_next)
{
    for (int kind = 0; kind < READ_KINDS; kind++) {
        check_reads(connect_pair(), kind);
        check_reads(memory_pair(), kind);
    }
}

TEST(an_overdue_read_of_a_local_stream_or_a_pipe_times_out_and_keeps_its_input)
{
    NOT_SIMULATED("it has no local streams");
    for (int kind = 0; kind < READ_KINDS; kind++) {
        pair ends;
        assert_status(pier_local_pair(loop, &ends.client, &ends.server), PIER_OK);
        check_reads(ends, kind);
        assert_status(pier_pipe(loop, &ends.server, &ends.client), PIER_OK);
        check_reads(ends, kind);
    }
}

TEST(descriptors_stay_with_their_bytes)
{
    NOT_SIMULATED("it has no local streams");
    SKIP_UNLESS(os_has_unix_sockets, "descriptors cannot be passed here");
    pair ends;
    assert_status(pier_local_pair(loop, &ends.client, &ends.server), PIER_OK);
    pier_native socket = foreign_udp();
    pier_op waiting = pier_recv_natives(ends.server, RECORD);
    run_for(MS);
    pier_op write = pier_write_natives(ends.client, "x", 1, &socket, 1, RECORD);
    expect_nothing(overdue(waiting));
    await_ok(write);
    expect_nothing(overdue(pier_recv_natives(ends.server, RECORD)));
    expect_nothing(overdue(pier_recv(ends.server, RECORD)));
    const pier_result *result = await_ok(pier_recv_natives(ends.server, RECORD));
    assert_int_equal(result->count, 1);
    pier_native_close(loop, result->natives[0]);
}

static void make_overdue(void *op, const pier_result *result)
{
    (void)result;
    os_sleep(SETTLE);
    overdue(*(pier_op *)op);
}

/* Runs `provide`'s operation on another loop, so that the test's loop has not seen the input when
 * the deadline is set. The OS may still have delivered the input to the pending operation. */
static void provide_unseen(pier_op waiting, pier_op (*provide)(pier_loop *other, void *target),
                           void *target)
{
    run_for(MS);
    pier_loop *other;
    assert_status(pier_loop_new(SAME_HOST_OPTS, &other), PIER_OK);
    assert_true(provide(other, target) > 0);
    pier_loop_run(other);
    pier_loop_free(other);
    make_overdue(&waiting, NULL);
}

static void send_greeting(void *user, const pier_result *result)
{
    (void)user;
    assert_status(result->status, PIER_OK);
    pier_write(result->stream, "one\ntwo\n", 8, NULL, NULL);
}

static pier_op connect_and_greet(pier_loop *other, void *listener)
{
    return pier_connect(other, HOST, port_of(listener), NULL, send_greeting, NULL);
}

TEST(an_overdue_accept_times_out_and_the_connection_stays_for_the_next)
{
    NOT_SIMULATED("one loop cannot stand still while another runs");
    pier_listener *listener = listen_on(HOST, NULL);
    pier_op waiting = pier_accept(listener, RECORD);
    provide_unseen(waiting, connect_and_greet, listener);
    assert_null(await_status(waiting, PIER_TIMED_OUT)->stream);
    for (int i = 0; i < 3; i++)
        assert_null(await_status(overdue(pier_accept(listener, RECORD)), PIER_TIMED_OUT)->stream);
    expect_text(await_ok(pier_accept(listener, RECORD))->stream, "one\ntwo\n");

    /* A connection that nobody accepts is closed with its listener. */
    waiting = pier_accept(listener, RECORD);
    provide_unseen(waiting, connect_and_greet, listener);
    await_status(waiting, PIER_TIMED_OUT);
    close_listener(listener);
}

TEST(a_read_that_was_waiting_puts_back_what_it_has_been_given)
{
    NOT_SIMULATED("it has no other code's sockets");
    pier_listener *listener = listen_on(HOST, NULL);
    for (int kind = 0; kind < READ_KINDS; kind++) {
        pier_native client = foreign_client(port_of(listener));
        pier_stream *server = await_ok(pier_accept(listener, RECORD))->stream;
        bool takes_part = kind == EXACT_READ || kind == FRAME_READ;
        pier_op waiting = start_read(server, kind, RECORD);
        if (takes_part)
            foreign_send(client, "o");
        run_for(SETTLE);
        foreign_send(client, takes_part ? "ne\ntwo\n" : "one\ntwo\n");
        make_overdue(&waiting, NULL);
        expect_nothing(waiting);
        expect_text(server, "on");
        expect_line(server, "e");
        expect_line(server, "two");
    }
}

enum { DATAGRAMS = 20 };

static void send_datagrams(pier_loop *on, const pier_addr *to)
{
    pier_udp *sender;
    assert_status(pier_udp_open(on, HOST, 0, NULL, &sender), PIER_OK);
    for (size_t i = 0; i < DATAGRAMS; i++)
        assert_true(pier_udp_send(sender, patterned(i + 1), i + 1, to, NULL, NULL) > 0);
}

static pier_op send_from(pier_loop *other, void *udp)
{
    send_datagrams(other, addr_of_socket(udp));
    return 1;
}

static pier_op start_datagram_read(pier_udp *udp, bool is_pooled)
{
    return is_pooled ? pier_udp_recv(udp, DATAGRAMS, RECORD)
                     : pier_udp_read(udp, scratch(100), 100, RECORD);
}

TEST(an_overdue_receive_times_out_and_its_datagrams_stay_for_the_next)
{
    for (int is_pooled = 0; is_pooled < 2; is_pooled++) {
        pier_udp *udp = open_udp(HOST, NULL);
        if (os_sim_host()) {
            send_datagrams(loop, addr_of_socket(udp));
            run_for(SETTLE);
        } else {
            pier_op waiting = start_datagram_read(udp, is_pooled);
            provide_unseen(waiting, send_from, udp);
            expect_nothing(waiting);
        }
        for (size_t i = 0; i < DATAGRAMS; i++) {
            expect_nothing(overdue(start_datagram_read(udp, is_pooled)));
            const pier_datagram *next = await_ok(pier_udp_recv(udp, 1, RECORD))->datagrams;
            assert_int_equal(next->size, i + 1);
            assert_pattern(next->data, next->size, 0);
        }
    }
}

/* The pool has finished the work, but the loop has not yet been notified. */
static pier_op overdue_on_the_pool(pier_op op)
{
    pier_op *id = scratch(sizeof *id);
    *id = op;
    pier_timer(loop, 0, make_overdue, id);
    return op;
}

TEST(overdue_reads_of_files_and_directories_time_out_and_miss_nothing)
{
    make_directory("dir");
    make_text("dir/file", "text");
    pier_file *file = open_file("dir/file", PIER_FILE_READ);
    expect_nothing(overdue(pier_file_read(file, scratch(4), 4, 0, RECORD)));
    expect_nothing(overdue(pier_file_read(file, scratch(4), 0, 0, RECORD)));

    pier_dir *dir = open_dir("dir");
    expect_nothing(overdue(pier_dir_read(dir, RECORD)));
    const pier_result *result = await(overdue_on_the_pool(pier_dir_read(dir, RECORD)));
    if (result->status == PIER_TIMED_OUT) {
        expect_nothing(result->op);
        expect_nothing(overdue(pier_dir_read(dir, RECORD)));
        result = await_ok(pier_dir_read(dir, RECORD));
    }
    assert_int_equal(result->count, 1);
    assert_string_equal(result->entries[0].name, "file");
    expect_nothing(overdue(pier_dir_read(dir, RECORD)));
    await_status(pier_dir_read(dir, RECORD), PIER_END);
    await(overdue_on_the_pool(pier_dir_read(open_dir("dir"), RECORD))); /* and is then closed */
}

TEST(an_overdue_read_of_a_watch_times_out_and_its_changes_stay_for_the_next)
{
    make_directory("dir");
    const pier_watch_opts *scanning =
        PIER_OPTS(pier_watch_opts, .flags = PIER_WATCH_SCAN, .interval = MS);
    pier_watch *watch = await_ok(pier_watch_open(loop, path_of("dir"), scanning, RECORD))->watch;
    make_text("dir/new", "");
    run_for(10 * SETTLE);
    expect_nothing(overdue(pier_watch_read(watch, RECORD)));
    /* The first step submits the scan to the pool. */
    pier_op read = pier_watch_read(watch, RECORD);
    pier_loop_step(loop, 0);
    make_overdue(&read, NULL);
    const pier_result *result = await(read);
    if (result->status == PIER_TIMED_OUT) {
        expect_nothing(read);
        result = await_ok(pier_watch_read(watch, RECORD));
    }
    assert_string_equal(result->changes[0].path, "new");
}

TEST(overdue_waits_for_signals_children_and_sockets_time_out)
{
    NOT_SIMULATED("it has no signals, children or other code's sockets");
    pier_trap *trap;
    assert_status(pier_trap_open(loop, (const int[]){PIER_SIGNAL_INTERRUPT}, 1, &trap), PIER_OK);
    os_raise(PIER_SIGNAL_INTERRUPT);
    run_for(SETTLE);
    assert_int_equal(await_status(overdue(pier_trap_wait(trap, RECORD)), PIER_TIMED_OUT)->signal,
                     0);
    assert_int_equal(await_ok(pier_trap_wait(trap, RECORD))->signal, PIER_SIGNAL_INTERRUPT);

    pier_process *process = start_child(WORDS(child_program, "exit", "3"), NULL).process;
    expect_exit(process, 3, 0);
    assert_int_equal(
        await_status(overdue(pier_process_wait(process, RECORD)), PIER_TIMED_OUT)->exit_code, -1);
    expect_exit(process, 3, 0);

    pier_native socket = foreign_udp();
    assert_int_equal(
        await_status(overdue(pier_poll(loop, socket, PIER_WRITABLE, RECORD)), PIER_TIMED_OUT)
            ->events,
        0);
}

static pier_stream *accepted;

static void keep_stream(void *user, pier_stream *stream)
{
    (void)user;
    accepted = stream;
}

TEST(overdue_waits_for_a_state_that_already_holds_time_out)
{
    pier_server *server;
    pier_addr addr;
    accepted = NULL;
    assert_status(pier_serve(loop, HOST, 0, NULL, keep_stream, NULL, &server), PIER_OK);
    pier_server_addr(server, &addr);
    await_ok(pier_connect_addr(loop, &addr, NULL, RECORD));
    RUN_UNTIL(accepted);
    pier_server_shutdown(server, NULL, NULL);
    await_ok(pier_wait_for_shutdown(accepted, RECORD));
    expect_nothing(overdue(pier_wait_for_shutdown(accepted, RECORD)));
    expect_nothing(overdue(pier_drain(accepted, 0, RECORD)));
    expect_nothing(overdue(pier_timer_at(loop, 0, RECORD)));
}

TEST(any_other_operation_is_cancelled_at_once_and_says_what_it_did)
{
    pair ends = connect_pair();
    send_text(ends.client, "sent");
    expect_nothing(overdue(pier_write(ends.client, "never", 5, RECORD)));
    close_stream(ends.client);
    expect_text(ends.server, "sent");
    await_status(pier_recv(ends.server, RECORD), PIER_END);

    await_status(overdue(pier_fs_mkdir(loop, path_of("never"), 0, 0, RECORD)), PIER_TIMED_OUT);
    assert_int_equal(type_of("never"), 0);
}

TEST(a_timeout_of_zero_takes_what_is_there_and_a_negative_one_has_passed)
{
    for (int kind = 0; kind < READ_KINDS; kind++) {
        pair ends = connect_pair();
        send_text(ends.client, "one\ntwo\nsix\n");
        run_for(SETTLE);
        expect_nothing(pier_timeout(loop, start_read(ends.server, kind, RECORD), -1));
        await_ok(pier_timeout(loop, start_read(ends.server, FRAME_READ, RECORD), 0));
        await_ok(pier_timeout(loop, start_read(ends.server, kind, RECORD), 0));
    }
}

TEST(a_deadline_that_has_passed_cannot_be_moved_and_input_still_beats_a_cancel)
{
    pair ends = connect_pair();
    send_text(ends.client, "one\ntwo\n");
    expect_line(ends.server, "one");
    expect_nothing(pier_deadline(loop, overdue(pier_recv(ends.server, RECORD)), PIER_FOREVER));
    pier_op cancelled = start_read(ends.server, FRAME_READ, RECORD);
    pier_cancel(loop, cancelled);
    assert_memory_equal(await_ok(cancelled)->data, "two", 3);
}

typedef struct download {
    pair ends;
    int kind;
    pier_time deadline;
    size_t late_starts;
    pier_status status;
} download;

static void feed(void *user, const pier_result *result)
{
    static char lines[16 * KIB];
    const download *self = user;
    if (result && result->status != PIER_OK)
        return;
    memset(lines, '\n', sizeof lines);
    pier_write(self->ends.client, lines, sizeof lines, feed, user);
}

static void take_step(void *user, const pier_result *result)
{
    download *self = user;
    self->status = result ? result->status : PIER_OK;
    if (self->status != PIER_OK)
        return;
    assert_int_equal(self->late_starts, 0);
    os_sleep(os_sim_host() ? MS : 0); /* simulated time does not advance while there is work */
    self->late_starts += pier_now(loop) >= self->deadline;
    pier_deadline(loop, start_read(self->ends.server, self->kind, take_step, self), self->deadline);
}

TEST(steps_under_one_deadline_end_with_it_although_data_keeps_coming)
{
    for (int kind = 0; kind < READ_KINDS; kind++) {
        download *self = scratch(sizeof *self);
        *self = (download){connect_pair(), kind, pier_now(loop) + 30 * MS};
        feed(self, NULL);
        take_step(self, NULL);
        RUN_UNTIL(self->status != PIER_OK);
        assert_status(self->status, PIER_TIMED_OUT);
        reset_stream(self->ends.client);
    }
}

static int warm_up(void **state)
{
    return os_sim_host() ? 0 : warm_up_children(state);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        CASE(an_overdue_read_times_out_and_its_input_stays_for_the_next),
        CASE(an_overdue_read_of_a_local_stream_or_a_pipe_times_out_and_keeps_its_input),
        FOREIGN_CASE(descriptors_stay_with_their_bytes),
        CASE(an_overdue_accept_times_out_and_the_connection_stays_for_the_next),
        FOREIGN_CASE(a_read_that_was_waiting_puts_back_what_it_has_been_given),
        CASE(an_overdue_receive_times_out_and_its_datagrams_stay_for_the_next),
        CASE(overdue_reads_of_files_and_directories_time_out_and_miss_nothing),
        CASE(an_overdue_read_of_a_watch_times_out_and_its_changes_stay_for_the_next),
        FOREIGN_CASE(overdue_waits_for_signals_children_and_sockets_time_out),
        CASE(overdue_waits_for_a_state_that_already_holds_time_out),
        CASE(any_other_operation_is_cancelled_at_once_and_says_what_it_did),
        CASE(a_timeout_of_zero_takes_what_is_there_and_a_negative_one_has_passed),
        CASE(a_deadline_that_has_passed_cannot_be_moved_and_input_still_beats_a_cancel),
        CASE(steps_under_one_deadline_end_with_it_although_data_keeps_coming),
    };
    (void)count;
    find_programs(arguments[0]);
    return cmocka_run_group_tests(tests, warm_up, NULL);
}
