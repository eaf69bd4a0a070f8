/* Behaviour that is specific to the io_uring back end. A seccomp filter cannot be removed, so each
 * test runs in its own process. With --probe, the program only reports whether the back end works
 * on this machine. */
#include "unix/uring/uring.h"
#include "loop/loop.h"

#include "fixture.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void filter(uint32_t call, uint32_t action)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(steps), steps};
    SKIP_UNLESS(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
                "this system has no seccomp filters");
}

/* If a call is forbidden twice, it fails with the later error. */
static void forbid(uint32_t call, uint32_t error)
{
    filter(call, SECCOMP_RET_ERRNO | error);
}

static pier_status try_ring(void)
{
    pier_loop *made;
    pier_status status = pier_loop_new(PIER_OPTS(pier_loop_opts, .backend = "io_uring"), &made);
    pier_loop_free(made);
    return status;
}

static const pier__uring *use_ring(const char *name)
{
    pier_status status = try_ring();
    SKIP_UNLESS(status != PIER_DENIED && status != PIER_UNSUPPORTED, "this system has no io_uring");
    replace_loop((pier_loop_opts){.backend = name});
    assert_string_equal(pier_loop_backend(loop), "io_uring");
    return (const pier__uring *)loop->backend;
}

static const pier__uring *use_multishots(const char *name)
{
    const pier__uring *ring = use_ring(name);
    SKIP_UNLESS(ring->multishots.is_supported, "this kernel cannot bound a multishot receive");
    return ring;
}

/* Starts a receive, and steps the loop until the receive is waiting in the ring. */
static pier_op start_receive(pier_stream *stream)
{
    pier_op receive = pier_recv(stream, RECORD);
    pier_loop_step(loop, 0);
    pier_loop_step(loop, 0);
    return receive;
}

static void exchange(pair ends)
{
    pier_op receive = start_receive(ends.server);
    send_text(ends.client, "ping");
    assert_memory_equal(await_ok(receive)->data, "ping", 4);
}

static pier_file *direct_file(void)
{
    make_file("direct", patterned(MIB), MIB);
    os_evict_from_cache(path_of("direct"));
    const pier_result *opened = await(
        pier_file_open(loop, path_of("direct"), PIER_FILE_READ | PIER_FILE_DIRECT, NULL, RECORD));
    SKIP_UNLESS(opened->status != PIER_UNSUPPORTED, "this file system has no direct I/O");
    return opened->file;
}

static void *aligned_block(void)
{
    char *memory = scratch((size_t)2 * PIER_DIRECT_ALIGNMENT);
    return memory + PIER_DIRECT_ALIGNMENT - (uintptr_t)memory % PIER_DIRECT_ALIGNMENT;
}

static pier_op read_block(pier_file *file, uint64_t index)
{
    return pier_file_read(file, aligned_block(), PIER_DIRECT_ALIGNMENT,
                          index * PIER_DIRECT_ALIGNMENT, RECORD);
}

static void expect_block(pier_op read, uint64_t index)
{
    assert_pattern(await_ok(read)->data, PIER_DIRECT_ALIGNMENT, index * PIER_DIRECT_ALIGNMENT);
}

TEST(the_default_back_end_makes_no_call_of_io_urings)
{
    filter(SYS_io_uring_setup, SECCOMP_RET_KILL_PROCESS);
    replace_loop((pier_loop_opts){0});
    assert_string_equal(pier_loop_backend(loop), "epoll");
    exchange(connect_pair());
}

TEST(where_a_call_is_forbidden_auto_falls_back_and_the_name_is_refused)
{
    use_ring("auto");
    const uint32_t calls[] = {SYS_io_uring_register, SYS_io_uring_enter, SYS_io_uring_setup};
    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
        forbid(calls[i / 2], i % 2 ? ENOSYS : EPERM);
        assert_status(try_ring(), i % 2 ? PIER_UNSUPPORTED : PIER_DENIED);
        replace_loop((pier_loop_opts){.backend = "auto"});
        assert_string_equal(pier_loop_backend(loop), "epoll");
        exchange(connect_pair());
    }
}

TEST(forbidden_later_auto_goes_on_with_epoll_and_loses_nothing)
{
    use_multishots("auto");
    pier_file *file = direct_file();
    pair ends[] = {connect_pair(), connect_pair()};
    pier_op receives[] = {start_receive(ends[0].server), start_receive(ends[1].server)};
    forbid(SYS_io_uring_enter, EPERM);
    pier_write(ends[0].client, "a", 1, NULL, NULL);
    pier_write(ends[1].client, "b", 1, NULL, NULL);
    assert_memory_equal(await_ok(receives[0])->data, "a", 1);
    assert_memory_equal(await_ok(receives[1])->data, "b", 1);
    expect_block(read_block(file, 3), 3);
    assert_string_equal(pier_loop_backend(loop), "epoll");
    assert_loop_sleeps();
}

TEST(forbidden_later_a_named_back_end_fails_what_was_meant_for_it)
{
    use_multishots("io_uring");
    pier_file *file = direct_file();
    pair ends = connect_pair();
    pier_op receive = start_receive(ends.server);
    forbid(SYS_io_uring_enter, EPERM);
    assert_int_equal(await_status(receive, PIER_DENIED)->os_error, EPERM);
    await_status(pier_write(ends.client, "x", 1, RECORD), PIER_DENIED);
    await_status(read_block(file, 0), PIER_DENIED);
    await_ok(pier_timer(loop, MS, RECORD));
    assert_loop_sleeps();
    close_stream(ends.server);
}

static void on_echoed(void *left, const pier_result *result)
{
    if (result->status == PIER_OK) {
        --*(int *)left;
        pier_recv(result->stream, on_echoed, left);
    }
}

TEST(busy_small_messages_need_no_call_but_the_rings)
{
    enum { STREAMS = 8 };
    use_multishots("io_uring");
    pair ends[STREAMS];
    int *left = scratch(sizeof *left);
    for (size_t i = 0; i < STREAMS; i++)
        ends[i] = connect_pair();
    for (size_t i = 0; i < STREAMS; i++)
        pier_recv(ends[i].server, on_echoed, left);
    run_for(10 * MS);
    forbid(SYS_recvfrom, EIO);
    forbid(SYS_sendto, EIO);
    *left = 50 * STREAMS;
    while (*left > 0) {
        int goal = *left - STREAMS;
        for (size_t i = 0; i < STREAMS; i++)
            pier_write(ends[i].client, "x", 1, NULL, NULL);
        RUN_UNTIL(*left == goal);
    }
}

static int unread(const pier_stream *stream)
{
    int size = -1;
    ioctl((int)pier_stream_native(stream), FIONREAD, &size);
    return size;
}

TEST(nothing_is_read_once_a_receive_is_over)
{
    use_multishots("io_uring");
    for (int is_cancelled = 0; is_cancelled < 2; is_cancelled++) {
        pair ends = connect_pair();
        if (is_cancelled)
            await_status(pier_timeout(loop, start_receive(ends.server), MS), PIER_TIMED_OUT);
        else
            exchange(ends);
        send_text(ends.client, "later");
        run_for(20 * MS);
        assert_int_equal(unread(ends.server), 5);
    }
}

TEST(a_flood_takes_a_few_chunks_and_then_leaves_the_ring)
{
    const pier__uring *ring = use_multishots("io_uring");
    pair ends = connect_pair();
    pier_op receive = start_receive(ends.server);
    pier_write(ends.client, patterned(4 * MIB), 4 * MIB, NULL, NULL);
    pier_shutdown(ends.client, NULL, NULL);
    uint64_t first = await_ok(receive)->bytes;
    assert_in_range(first, 1, 9 * PIER__CHUNK_SIZE);
    assert_int_equal(first + expect_pattern_until(ends.server, first, PIER_END), 4 * MIB);
    assert_int_equal(ring->multishots.armed_count, 0);
}

TEST(with_every_chunk_taken_a_waiting_receive_does_not_spin)
{
    enum { STREAMS = PIER__CHUNKS / 4, SIZE = 4 * PIER__CHUNK_SIZE };
    use_multishots("io_uring");
    pair quiet = connect_pair();
    pair ends[STREAMS];
    pier_op receives[STREAMS];
    for (size_t i = 0; i < STREAMS; i++) {
        ends[i] = connect_pair();
        receives[i] = start_receive(ends[i].server);
    }
    for (size_t i = 0; i < STREAMS; i++)
        assert_int_equal(send((int)pier_stream_native(ends[i].client), patterned(SIZE), SIZE, 0),
                         SIZE);
    fail_allocations_after(0);
    for (size_t i = 0; i < STREAMS; i++)
        await_status(receives[i], PIER_NO_MEMORY);
    allow_allocations();

    pier_op receive = start_receive(quiet.server);
    assert_loop_sleeps();
    send_text(quiet.client, "ping");
    assert_memory_equal(await_ok(receive)->data, "ping", 4);
}

TEST(with_every_chunk_taken_input_still_comes_and_none_is_lost)
{
    enum { STREAMS = PIER__CHUNKS / 7 + 10, SIZE = 7 * PIER__CHUNK_SIZE };
    use_multishots("io_uring");
    pair ends[STREAMS];
    pier_op receives[STREAMS];
    for (size_t i = 0; i < STREAMS; i++) {
        ends[i] = connect_pair();
        receives[i] = start_receive(ends[i].server);
    }
    for (size_t i = 0; i < STREAMS; i++)
        assert_int_equal(send((int)pier_stream_native(ends[i].client), patterned(SIZE), SIZE, 0),
                         SIZE);
    fail_allocations_after(0);
    size_t holding = 0;
    for (size_t i = 0; i < STREAMS; i++)
        holding += await(receives[i])->status == PIER_NO_MEMORY && unread(ends[i].server) == 0;
    allow_allocations();
    assert_int_equal(holding, PIER__CHUNKS / 7);

    exchange(connect_pair());
    for (size_t i = 0; i < STREAMS; i++) {
        uint64_t got = await(receives[i])->bytes;
        pier_shutdown(ends[i].client, NULL, NULL);
        assert_int_equal(got + expect_pattern_until(ends[i].server, got, PIER_END), SIZE);
    }
}

typedef struct trickle {
    int socket;
    const uint8_t *data;
    size_t size;
} trickle;

static void send_bytewise(void *argument)
{
    const trickle *self = argument;
    for (size_t i = 0; i < self->size; i++)
        send(self->socket, self->data + i, 1, 0);
    shutdown(self->socket, SHUT_WR);
}

TEST(receives_that_are_interrupted_at_random_lose_no_byte_of_a_trickle)
{
    enum { SIZE = 60000 };
    use_multishots("io_uring");
    pair ends = connect_pair();
    trickle source = {(int)pier_stream_native(ends.client), patterned(SIZE), SIZE};
    fcntl(source.socket, F_SETFL, 0);
    os_thread *sender = os_thread_start(send_bytewise, &source);
    uint64_t seed = 1;
    uint64_t got = 0;
    for (const pier_result *last = NULL; !last || last->status != PIER_END; got += last->bytes) {
        forget_outcomes();
        pier_op receive = random_below(&seed, 200) ? pier_recv(ends.server, RECORD)
                                                   : pier_read(ends.server, scratch(3), 3, RECORD);
        interrupt_at_random(receive, &seed);
        last = await(receive);
        assert_pattern(last->data, (size_t)last->bytes, got);
        if (random_below(&seed, 4) == 0)
            pier_loop_step(loop, 0);
    }
    os_thread_join(sender);
    assert_int_equal(got, SIZE);
}

static void step_a_little(void *unused)
{
    (void)unused;
    pier_loop_step(loop, 0);
    pier_loop_step(loop, 0);
}

TEST(a_loop_moves_to_another_thread_with_everything_pending)
{
    use_multishots("io_uring");
    pier_file *file = direct_file();
    pair ends = connect_pair();
    pier_op receive = start_receive(ends.server);
    pier_op reads[32];
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        reads[i] = read_block(file, i);
    os_thread_join(os_thread_start(step_a_little, NULL));
    send_text(ends.client, "moved");
    assert_memory_equal(await_ok(receive)->data, "moved", 5);
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        expect_block(reads[i], i);
    close_stream(ends.server);
    await_status(pier_recv(ends.client, RECORD), PIER_END);
}

typedef struct left_behind {
    pier_file *file;
    pair ends[3];
    pier_op receives[3], reads[32];
} left_behind;

/* The first stream has input that the ring has been notified of, but has not read. */
static void start_and_leave(void *argument)
{
    left_behind *left = argument;
    for (size_t i = 0; i < COUNT_OF(left->ends); i++) {
        left->ends[i] = connect_pair();
        left->receives[i] = start_receive(left->ends[i].server);
    }
    for (size_t i = 0; i < COUNT_OF(left->reads); i++)
        left->reads[i] = read_block(left->file, i);
    pier_loop_step(loop, 0);
    send((int)pier_stream_native(left->ends[0].client), "early", 5, 0);
}

TEST(a_loop_outlives_the_thread_that_owned_its_ring)
{
    const pier__uring *ring = use_multishots("io_uring");
    left_behind left = {.file = direct_file()};
    os_thread_join(os_thread_start(start_and_leave, &left));
    assert_int_equal(ring->multishots.armed_count, COUNT_OF(left.ends));

    assert_memory_equal(await_ok(left.receives[0])->data, "early", 5);
    send_text(left.ends[1].client, "late");
    assert_memory_equal(await_ok(left.receives[1])->data, "late", 4);
    close_stream(left.ends[2].server);
    await_status(pier_recv(left.ends[2].client, RECORD), PIER_END);
    for (size_t i = 0; i < COUNT_OF(left.reads); i++)
        expect_block(left.reads[i], i);
    assert_loop_sleeps();
}

TEST(input_behind_a_chunk_is_found_after_the_ring_has_gone)
{
    enum { SIZE = 4 * PIER__CHUNK_SIZE };
    use_multishots("io_uring");
    pair ends = connect_pair();
    pier_op receive = start_receive(ends.server);
    assert_int_equal(send((int)pier_stream_native(ends.client), patterned(SIZE), SIZE, 0), SIZE);
    fail_allocations_after(0);
    await_status(receive, PIER_NO_MEMORY);
    allow_allocations();
    assert_status(pier_loop_waitable(loop, &(pier_native){0}), PIER_OK);

    send_text(ends.client, "more");
    stall(ends.server); /* epoll reports that input now, and never again */
    assert_int_equal(await_ok(pier_recv(ends.server, RECORD))->bytes, SIZE);
    receive = pier_recv(ends.server, RECORD);
    run_for(20 * MS);
    assert_non_null(outcome_of(receive));
    assert_memory_equal(await_ok(receive)->data, "more", 4);
}

TEST(direct_reads_need_no_thread_however_many_there_are)
{
    use_ring("io_uring");
    pier_file *file = direct_file();
    struct iovec block = {aligned_block(), PIER_DIRECT_ALIGNMENT};
    SKIP_UNLESS(preadv2((int)pier_file_native(file), &block, 1, 0, RWF_NOWAIT) > 0,
                "this file system cannot queue a direct read");
    int copy = fcntl((int)pier_file_native(file), F_DUPFD_CLOEXEC, 0);
    use_ring("io_uring");
    assert_status(pier_adopt_file(loop, copy, PIER_FILE_READ | PIER_FILE_DIRECT, &file), PIER_OK);
    pier_op reads[MIB / PIER_DIRECT_ALIGNMENT];
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        reads[i] = read_block(file, i);
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        expect_block(reads[i], i);
    assert_int_equal(stats().pool_threads, 0);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--probe") == 0) {
        pier_status status = try_ring();
        puts(pier_status_message(status));
        return status == PIER_DENIED || status == PIER_UNSUPPORTED;
    }
    const struct CMUnitTest tests[] = {
        CASE(the_default_back_end_makes_no_call_of_io_urings),
        CASE(where_a_call_is_forbidden_auto_falls_back_and_the_name_is_refused),
        CASE(forbidden_later_auto_goes_on_with_epoll_and_loses_nothing),
        CASE(forbidden_later_a_named_back_end_fails_what_was_meant_for_it),
        CASE(busy_small_messages_need_no_call_but_the_rings),
        CASE(nothing_is_read_once_a_receive_is_over),
        CASE(a_flood_takes_a_few_chunks_and_then_leaves_the_ring),
        CASE(with_every_chunk_taken_a_waiting_receive_does_not_spin),
        CASE(with_every_chunk_taken_input_still_comes_and_none_is_lost),
        CASE(receives_that_are_interrupted_at_random_lose_no_byte_of_a_trickle),
        CASE(a_loop_moves_to_another_thread_with_everything_pending),
        CASE(a_loop_outlives_the_thread_that_owned_its_ring),
        CASE(input_behind_a_chunk_is_found_after_the_ring_has_gone),
        CASE(direct_reads_need_no_thread_however_many_there_are),
    };
    unsetenv("PIER_BACKEND");
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const struct CMUnitTest one[] = {tests[i]};
        pid_t child = fork();
        if (child == 0)
            return cmocka_run_group_tests(one, NULL, NULL);
        int status = -1;
        waitpid(child, &status, 0);
        failures += status != 0;
    }
    return failures;
}
