/* The kind and the subject of every operation and handle. test/kinds.py checks that this file or
 * inspect_tls.c calls every start function. */
#include "children.h"
#include "items.h"
#include "layers.h"
#include "network.h"

/* Checks an operation when it has just started, and in each step until its callback has run. An
 * operation that would wait is cancelled. A NULL subject is not checked. */
static const pier_result *check_for(pier_time timeout, pier_op op, const char *kind,
                                    const char *subject)
{
    if (op < 0)
        fail_msg("%s was refused with %s", kind, pier_status_name(op));
    assert_string_equal(item_of(op)->kind, kind);
    assert_ptr_equal(item_of(op)->user, NULL);
    assert_true(item_of(op)->callback == record);
    if (subject)
        assert_string_equal(item_of(op)->subject, subject);
    pier_timeout(loop, op, timeout);
    forget_items();
    pier_loop_on_slow(loop, 0, collect, NULL);
    RUN_UNTIL(outcome_of(op));
    pier_loop_on_slow(loop, 0, NULL, NULL);
    /* The simulated clock stands still in a callback, and a real one may be too coarse. */
    const pier_item *report = find_item(PIER_ITEM_OPERATION, op, NULL);
    if (report)
        assert_string_equal(report->kind, kind);
    list();
    return await(op);
}

#define CHECK(op, kind, subject) check_for(TEST_TIMEOUT, op, kind, subject)
#define CHECK_WAIT(op, kind, subject) check_for(0, op, kind, subject)

static void check_handle(const void *handle, const char *kind, const char *subject)
{
    assert_string_equal(item_of_handle(handle)->kind, kind);
    if (subject)
        assert_string_equal(item_of_handle(handle)->subject, subject);
}

static const char *both(const char *one, const char *other)
{
    char *text = scratch(2 * PIER_LINE_SIZE);
    (void)snprintf(text, 2 * PIER_LINE_SIZE, "%s, %s", one, other);
    return text;
}

static pier_status do_job(void *user, const pier_job *job)
{
    (void)user, (void)job;
    return PIER_OK;
}

static pier_status do_task(pier_task *task, void *argument)
{
    (void)task, (void)argument;
    return PIER_OK;
}

TEST(timers_jobs_scopes_and_tasks)
{
    CHECK_WAIT(pier_timer(loop, PIER_FOREVER, RECORD), "timer", "never due");
    CHECK(pier_timer_at(loop, 1, RECORD), "timer", "due now");
    pier_op later = pier_timer(loop, 100 * PIER_SECOND, RECORD);
    assert_memory_equal(item_of(later)->subject, "due in ", 7);
    CHECK(pier_job_start(loop, do_job, RECORD), "job", "");
    pier_op job = pier_job_start_with(loop, do_job, &later, RECORD);
    assert_true(item_of(job)->function == (pier_function *)do_job &&
                item_of(job)->argument == &later);
    CHECK(job, "job", "");
    CHECK(pier_task_start(loop, PIER_OPTS(pier_task_opts, .name = "worker"), do_task, NULL, RECORD),
          "task", "worker");
    pier_scope *scope;
    assert_status(pier_scope_open(loop, NULL, RECORD, &scope), PIER_OK);
    pier_scope_set_name(scope, "session");
    pier_scope_close(scope);
    CHECK(pier_scope_id(scope), "scope", "session");
}

TEST(reads_and_writes)
{
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    const char *peer = loopback(port_of(listener));
    pair ends = connect_to(listener, "127.0.0.1", NULL);
    pier_stream *stream = ends.client;
    check_handle(stream, "stream", peer);
    check_handle(memory_pair().client, "stream", "memory");
    const pier_framing *lines = PIER_FRAMING(PIER_FRAME_LINE);
    char byte;
    CHECK_WAIT(pier_read(stream, &byte, 1, RECORD), "read", peer);
    CHECK_WAIT(pier_read_exactly(stream, &byte, 1, RECORD), "read_exactly", peer);
    CHECK_WAIT(pier_recv(stream, RECORD), "recv", peer);
    send_text(ends.server, "line\n");
    CHECK(pier_read_frame(stream, lines, RECORD), "read_frame", peer);
    CHECK_WAIT(pier_idle(stream, 1, TEST_TIMEOUT, RECORD), "idle", peer);
    CHECK_WAIT(pier_relay(stream, memory_pair().client, NULL, RECORD), "relay", peer);

    pier_buf *buf = pier_buf_copy(loop, "x", 1);
    pier_bytebuf *bytebuf = pier_bytebuf_new(loop, 16);
    pier_chain *chain = pier_chain_new(loop);
    CHECK(pier_write(stream, "x", 1, RECORD), "write", peer);
    CHECK(pier_writev(stream, &(pier_bytes){"x", 1}, 1, RECORD), "write", peer);
    CHECK(pier_write_copy(stream, "x", 1, RECORD), "write", peer);
    CHECK(pier_write_buf(stream, buf, RECORD), "write", peer);
    CHECK(pier_write_bytebuf(stream, bytebuf, RECORD), "write", peer);
    CHECK(pier_write_chain(stream, chain, RECORD), "write", peer);
    CHECK(pier_write_frame(stream, lines, "x", 1, RECORD), "write", peer);
    CHECK(pier_write_frame_copy(stream, lines, "x", 1, RECORD), "write", peer);
    CHECK(pier_write_frame_buf(stream, lines, buf, RECORD), "write", peer);
    pier_buf_release(buf);
    pier_bytebuf_free(bytebuf);
    pier_chain_free(chain);
    make_file("file", "x", 1);
    CHECK(pier_send_file(stream, open_file("file", PIER_FILE_READ), 0, 1, RECORD), "send_file",
          peer);
    CHECK(pier_drain(stream, 0, RECORD), "drain", peer);
    CHECK(pier_shutdown(stream, RECORD), "shutdown", peer);
    CHECK_WAIT(pier_flush_close(stream, RECORD), "flush_close", peer);
}

TEST(connections_and_names)
{
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    uint16_t port = port_of(listener);
    const char *address = loopback(port);
    char named[32];
    (void)snprintf(named, sizeof named, "localhost:%u", port);
    const pier_tcp_opts *ipv4 = PIER_OPTS(pier_tcp_opts, .family = PIER_IPV4);
    check_handle(listener, "listener", address);
    CHECK_WAIT(pier_accept(listener, RECORD), "accept", address);
    CHECK(pier_connect(loop, "localhost", port, ipv4, RECORD), "connect", named);
    CHECK(pier_connect_retry(loop, "localhost", port, ipv4, NULL, RECORD), "connect_retry", named);
    pier_stream *stream =
        CHECK(pier_connect_addr(loop, addr_of("127.0.0.1", port), NULL, RECORD), "connect", address)
            ->stream;
    const pier_layer plain = {sizeof plain};
    check_handle(CHECK(pier_wrap(stream, &plain, NULL, RECORD), "wrap", NULL)->stream, "stream",
                 address);
    CHECK(pier_connect_wrap(loop, "localhost", port, ipv4, &plain, NULL, RECORD), "connect_wrap",
          named);
    CHECK(pier_resolve(loop, "localhost", port, 0, RECORD), "resolve", named);
    CHECK(pier_resolve(loop, "127.0.0.1", port, 0, RECORD), "resolve", address);
    CHECK(pier_resolve_reverse(loop, addr_of("127.0.0.1", port), RECORD), "resolve_reverse",
          address);
    CHECK(pier_resolve_canonical(loop, "localhost", RECORD), "resolve_canonical", "localhost");
    CHECK(pier_interfaces(loop, RECORD), "interfaces", "");
}

TEST(datagrams)
{
    pier_udp *udp = open_udp("127.0.0.1", NULL);
    pier_addr self;
    assert_status(pier_udp_local_addr(udp, &self), PIER_OK);
    const char *address = loopback(self.port);
    check_handle(udp, "udp", address);
    char byte;
    CHECK_WAIT(pier_udp_read(udp, &byte, 1, RECORD), "udp_read", address);
    CHECK_WAIT(pier_udp_recv(udp, 1, RECORD), "udp_recv", address);
    CHECK(pier_udp_send(udp, "x", 1, &self, RECORD), "udp_send", address);
    CHECK(pier_udp_sendv(udp, NULL, 0, &self, RECORD), "udp_send", address);
    CHECK(pier_udp_send_batch(udp, &(pier_datagram){"x", 1, self}, 1, RECORD), "udp_send", address);
}

static void keep_stream(void *served, pier_stream *stream)
{
    *(pier_stream **)served = stream;
}

TEST(servers_and_groups)
{
    pier_server *server;
    static pier_stream *served;
    pier_addr addr;
    assert_status(pier_serve(loop, "127.0.0.1", 0, NULL, keep_stream, &served, &server), PIER_OK);
    pier_server_addr(server, &addr);
    run_for(MS);
    assert_int_equal(list(), 2);
    const pier_item *serve = listed(PIER_ITEM_OPERATION, 0, server);
    assert_string_equal(serve->kind, "serve");
    assert_true(serve->flags & PIER_ITEM_KEEPS_RUNNING);
    assert_true(serve->function == (pier_function *)keep_stream && serve->argument == &served);
    check_handle(server, "server", loopback(addr.port));
    pier_stream *client = await_ok(pier_connect_addr(loop, &addr, NULL, RECORD))->stream;
    RUN_UNTIL(served);
    CHECK_WAIT(pier_wait_for_shutdown(served, RECORD), "wait_for_shutdown",
               loopback(local_port_of(client)));
    close_stream(served);
    CHECK(pier_server_shutdown(server, RECORD), "server_shutdown", loopback(addr.port));
    pier_group *group;
    assert_status(pier_group_open(loop, 1, &group), PIER_OK);
    check_handle(group, "group", "");
    CHECK(pier_group_shutdown(group, RECORD), "group_shutdown", "");
}

TEST(open_files)
{
    const char *path = path_of("file");
    const uint32_t flags = PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_CREATE;
    pier_file *file =
        CHECK(pier_file_open(loop, path, flags, NULL, RECORD), "file_open", path)->file;
    pier_file *log = open_file("file", PIER_FILE_APPEND);
    check_handle(file, "file", "");
    pier_buf *buf = pier_buf_copy(loop, "x", 1);
    char byte;
    CHECK(pier_file_write(file, "x", 1, 0, RECORD), "file_write", "");
    CHECK(pier_file_writev(file, &(pier_bytes){"x", 1}, 1, 0, RECORD), "file_write", "");
    CHECK(pier_file_write_buf(file, buf, 0, RECORD), "file_write", "");
    CHECK(pier_file_append(log, "x", 1, RECORD), "file_append", "");
    CHECK(pier_file_append_buf(log, buf, RECORD), "file_append", "");
    pier_buf_release(buf);
    CHECK(pier_file_read(file, &byte, 1, 0, RECORD), "file_read", "");
    CHECK(pier_file_readv(file, &(pier_space){&byte, 1}, 1, 0, RECORD), "file_read", "");
    const pier_stat *stat = CHECK(pier_file_stat(file, RECORD), "file_stat", "")->stat;
    CHECK(pier_file_truncate(file, 1, RECORD), "file_truncate", "");
    CHECK(pier_file_sync(file, RECORD), "file_sync", "");
    CHECK(pier_file_sync_data(file, RECORD), "file_sync_data", "");
    CHECK(pier_file_chmod(file, 0600, RECORD), "file_chmod", "");
    CHECK(pier_file_chown(file, stat->owner, stat->group, RECORD), "file_chown", "");
    CHECK(pier_file_set_times(file, 0, 0, RECORD), "file_set_times", "");
    CHECK(pier_file_lock(file, PIER_LOCK_SHARED, RECORD), "file_lock", "");
    CHECK(pier_file_unlock(file, RECORD), "file_unlock", "");
    CHECK(pier_file_load(loop, path, KIB, NULL, RECORD), "file_load", path);
}

TEST(paths_directories_and_watches)
{
    const char *dir = path_of("dir"), *one = path_of("one"), *other = path_of("other");
    CHECK(pier_fs_mkdir(loop, dir, 0, PIER_FS_PARENTS, RECORD), "fs_mkdir", dir);
    CHECK(pier_fs_replace(loop, one, "x", 1, 0, RECORD), "fs_replace", one);
    const pier_stat *stat = CHECK(pier_fs_stat(loop, one, RECORD), "fs_stat", one)->stat;
    CHECK(pier_fs_lstat(loop, one, RECORD), "fs_lstat", one);
    CHECK(pier_fs_access(loop, one, PIER_MAY_READ, RECORD), "fs_access", one);
    CHECK(pier_fs_real_path(loop, one, RECORD), "fs_real_path", one);
    CHECK(pier_fs_volume(loop, one, RECORD), "fs_volume", one);
    CHECK(pier_fs_chmod(loop, one, 0600, RECORD), "fs_chmod", one);
    CHECK(pier_fs_chown(loop, one, stat->owner, stat->group, 0, RECORD), "fs_chown", one);
    CHECK(pier_fs_set_times(loop, one, 0, 0, 0, RECORD), "fs_set_times", one);
    CHECK(pier_fs_read_link(loop, one, RECORD), "fs_read_link", one);
    CHECK(pier_fs_copy(loop, one, other, 0, RECORD), "fs_copy", both(one, other));
    CHECK(pier_fs_link(loop, one, other, RECORD), "fs_link", both(one, other));
    CHECK(pier_fs_symlink(loop, one, other, RECORD), "fs_symlink", both(one, other));
    CHECK(pier_fs_symlink_with(loop, one, other, 0, RECORD), "fs_symlink", both(one, other));
    CHECK(pier_fs_rename(loop, one, other, 0, RECORD), "fs_rename", both(one, other));
    CHECK(pier_fs_unlink(loop, other, RECORD), "fs_unlink", other);
    close_file(
        CHECK(pier_fs_temp_file(loop, dir, "t", RECORD), "fs_temp_file", both(dir, "t"))->file);
    CHECK(pier_fs_temp_dir(loop, dir, NULL, RECORD), "fs_temp_dir", dir);

    pier_dir *opened = CHECK(pier_dir_open(loop, dir, RECORD), "dir_open", dir)->dir;
    check_handle(opened, "dir", "");
    CHECK(pier_dir_read(opened, RECORD), "dir_read", "");
    CHECK(pier_dir_open_dir(opened, "a", RECORD), "dir_open", "a");
    CHECK(pier_dir_mkdir(opened, "a", 0, RECORD), "dir_mkdir", "a");
    CHECK(pier_dir_stat(opened, "a", RECORD), "dir_stat", "a");
    CHECK(pier_dir_rename(opened, "a", "b", 0, RECORD), "dir_rename", both("a", "b"));
    CHECK(pier_dir_unlink(opened, "b", RECORD), "dir_unlink", "b");
    CHECK(pier_dir_rmdir(opened, "b", RECORD), "dir_rmdir", "b");
    CHECK(pier_dir_sync(opened, RECORD), "dir_sync", "");
    CHECK(pier_dir_chmod(opened, 0700, RECORD), "dir_chmod", "");
    CHECK(pier_dir_chown(opened, stat->owner, stat->group, RECORD), "dir_chown", "");
    CHECK(pier_dir_set_times(opened, 0, 0, RECORD), "dir_set_times", "");
    pier_watch *watch = CHECK(pier_watch_open(loop, dir, NULL, RECORD), "watch_open", dir)->watch;
    check_handle(watch, "watch", NULL);
    assert_non_null(strstr(item_of_handle(watch)->subject, "dir"));
    CHECK_WAIT(pier_watch_read(watch, RECORD), "watch_read", NULL);
    CHECK(pier_fs_rmdir(loop, one, RECORD), "fs_rmdir", one);
    CHECK(pier_fs_remove_tree(loop, dir, RECORD), "fs_remove_tree", dir);
}

TEST(local_streams_and_polls)
{
    NOT_SIMULATED("local streams are not simulated");
    pier_stream *one, *other;
    assert_status(pier_pipe(loop, &one, &other), PIER_OK);
    check_handle(one, "stream", "pipe");
    const char *name = strcmp(os_backend, "iocp") == 0 ? "pier-inspect-kinds" : path_of("socket");
    check_handle(CHECK(pier_local_listen(loop, name, NULL, RECORD), "local_listen", name)->listener,
                 "listener", *name == '/' ? name : "\\\\.\\pipe\\pier-inspect-kinds");
    one = CHECK(pier_local_connect(loop, name, NULL, RECORD), "local_connect", name)->stream;
    check_handle(one, "stream", "local socket");
    CHECK_WAIT(pier_send_socket(one, pier_udp_native(open_udp("127.0.0.1", NULL)), RECORD),
               "send_socket", "local socket");
    CHECK_WAIT(pier_recv_socket(one, RECORD), "recv_socket", "local socket");
    CHECK_WAIT(pier_poll(loop, pier_udp_native(open_udp("127.0.0.1", NULL)), PIER_READABLE, RECORD),
               "poll", "");
    pier_poller *poller;
    assert_status(pier_poller_open(loop, pier_udp_native(open_udp("127.0.0.1", NULL)), &poller),
                  PIER_OK);
    CHECK_WAIT(pier_poller_wait(poller, RECORD), "poller_wait", "");
    check_handle(poller, "poller", "");
}

TEST(descriptor_passing)
{
    NOT_SIMULATED("local streams are not simulated");
    pier_stream *one, *other;
    assert_status(pier_local_pair(loop, &one, &other), PIER_OK);
    pier_op write = pier_write_natives(one, "x", 1, NULL, 0, RECORD);
    SKIP_UNLESS(write != PIER_UNSUPPORTED, "descriptors cannot be passed here");
    CHECK(write, "write_natives", "local socket");
    CHECK(pier_recv_natives(other, RECORD), "recv_natives", "local socket");
}

TEST(processes_and_traps)
{
    NOT_SIMULATED("processes are not simulated");
    pier_process *process = CHECK(pier_spawn(loop, WORDS(child_program, "exit", "0"), NULL, RECORD),
                                  "spawn", child_program)
                                ->process;
    char subject[32];
    (void)snprintf(subject, sizeof subject, "process %lld", (long long)pier_process_id(process));
    check_handle(process, "process", subject);
    CHECK(pier_process_wait(process, RECORD), "process_wait", subject);
    pier_trap *trap;
    assert_status(pier_trap_open(loop, (int[]){PIER_SIGNAL_INTERRUPT}, 1, &trap), PIER_OK);
    check_handle(trap, "trap", "");
    CHECK_WAIT(pier_trap_wait(trap, RECORD), "trap_wait", "");
}

static int warm_up(void **state)
{
    warm_up_network(state);
    return os_sim_host() ? 0 : warm_up_children(state);
}

int main(int count, char **arguments)
{
    (void)count;
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        CASE(timers_jobs_scopes_and_tasks),
        CASE(reads_and_writes),
        CASE(connections_and_names),
        CASE(datagrams),
        CASE(servers_and_groups),
        CASE(open_files),
        CASE(paths_directories_and_watches),
        CASE(local_streams_and_polls),
        CASE(descriptor_passing),
        CASE(processes_and_traps),
    };
    return cmocka_run_group_tests(tests, warm_up, NULL);
}
