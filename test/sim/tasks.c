/* Programs of tasks and scopes on several simulated hosts: replays, pauses, crashes and restarts.
 */
#include "simulation.h"

#include <stdio.h>

enum { PORT = 7000, CLIENT_HOSTS = 3, WORKERS = 3, REQUESTS = 6 };

/* What the application saw. It is kept apart from the simulator's digest. */
static struct history {
    char trace[256 * KIB];
    size_t size;
    unsigned replies, failures, running_servers;
    uint64_t digest;
} history;

static pier_status trace(pier_task *task, const char *what, pier_status status)
{
    size_t room = sizeof history.trace - history.size;
    int size =
        snprintf(history.trace + history.size, room, "%.0f %.0f %s %s\n",
                 (double)pier_now(pier_task_loop(task)),
                 (double)pier_scope_id(pier_task_scope(task)), what, pier_status_name(status));
    history.size += (size_t)size < room ? (size_t)size : 0;
    return status;
}

/* Appends each request to a file, and then sends it back. */
static pier_status serve_client(pier_task *task, void *stream)
{
    history.running_servers++;
    pier_task_own(task, stream);
    uint64_t request;
    const pier_result *result = PIER_AWAIT(task, pier_file_open, pier_task_loop(task), "/tmp/log",
                                           PIER_FILE_APPEND | PIER_FILE_CREATE, NULL);
    pier_file *log = pier_task_own(task, result->file);
    while (result->status == PIER_OK) {
        result = PIER_AWAIT(task, pier_read_exactly, stream, &request, sizeof request);
        if (result->status == PIER_OK)
            result = PIER_AWAIT(task, pier_file_append, log, &request, sizeof request);
        if (result->status == PIER_OK)
            result = PIER_AWAIT(task, pier_write, stream, &request, sizeof request);
    }
    history.running_servers--;
    return trace(task, "served", result->status);
}

static pier_status serve(pier_task *task, void *unused)
{
    (void)unused;
    pier_listener *listener;
    pier_status status = pier_listen(pier_task_loop(task), "0.0.0.0", PORT, NULL, &listener);
    pier_task_own(task, listener);
    while (status == PIER_OK) {
        const pier_result *result = PIER_AWAIT(task, pier_accept, listener);
        status = trace(task, "accepted", result->status);
        if (status == PIER_OK && pier_task_start_child(task, serve_client, result->stream) < 0)
            pier_close(result->stream, NULL, NULL);
    }
    return status;
}

static pier_status ask(pier_task *task, void *unused)
{
    (void)unused;
    uint64_t request = pier_sim_random(sim, 0), reply = 0;
    const pier_result *result =
        PIER_AWAIT(task, pier_connect, pier_task_loop(task), "far", PORT, NULL);
    pier_stream *stream = pier_task_own(task, result->stream);
    if (result->status == PIER_OK)
        result = PIER_AWAIT(task, pier_write, stream, &request, sizeof request);
    if (result->status == PIER_OK)
        result = PIER_AWAIT(task, pier_read_exactly, stream, &reply, sizeof reply);
    return trace(task, "asked",
                 result->status == PIER_OK && reply != request ? PIER_BAD_FRAME : result->status);
}

/* Each attempt is a race between two requests and a timer. */
static pier_status work(pier_task *task, void *unused)
{
    pier_loop *own = pier_task_loop(task);
    pier_status status = PIER_OK;
    for (unsigned replies = 0; replies < REQUESTS && status == PIER_OK;) {
        pier_task_start_child(task, ask, unused);
        pier_task_start_child(task, ask, unused);
        pier_in(pier_task_scope(task),
                pier_timeout(own, pier_timer(own, PIER_FOREVER, NULL, NULL), PIER_SECOND));
        status = trace(task, "raced", pier_task_wait_first(task)->status);
        if (status == PIER_BAD_FRAME)
            break;
        replies += status == PIER_OK;
        *(status == PIER_OK ? &history.replies : &history.failures) += 1;
        status =
            PIER_AWAIT(task, pier_timer, own, (pier_time)pier_sim_random(sim, 1000) * MS)->status;
    }
    return status;
}

static void count_success(void *count, const pier_result *result)
{
    *(unsigned *)count += result->status == PIER_OK;
}

static pier_loop *start_client_host(const char *name, unsigned *successes)
{
    pier_sim_host *host;
    pier_scope *scope;
    assert_status(pier_sim_add_host(sim, name, NULL, &host), PIER_OK);
    pier_loop *own = loop_on(host);
    assert_status(pier_scope_open(own, NULL, count_success, successes, &scope), PIER_OK);
    for (int i = 0; i < WORKERS; i++)
        pier_in(scope, pier_task_start(own, NULL, work, NULL, count_success, successes));
    pier_scope_timeout(scope, 600 * PIER_SECOND);
    pier_scope_finish(scope);
    return own;
}

static void start_server(void)
{
    assert_true(pier_background(far_loop, pier_task_start(far_loop, NULL, serve, NULL, NULL, NULL),
                                true) > 0);
}

static void restart_server(void)
{
    assert_status(pier_sim_crash(far_host), PIER_OK);
    pier_loop_free(far_loop);
    assert_int_equal(history.running_servers, 0);
    far_loop = loop_on(far_host);
    start_server();
}

static void run_program(uint64_t seed)
{
    static const char *const names[CLIENT_HOSTS] = {"one", "two", "three"};
    SIMULATE(.seed = seed, .faults = PIER_SIM_ALL_FAULTS, .odds = 30);
    memset(&history, 0, sizeof history);
    pier_loop *clients[CLIENT_HOSTS];
    unsigned successes = 0;
    start_server();
    for (size_t i = 0; i < CLIENT_HOSTS; i++)
        clients[i] = start_client_host(names[i], &successes);
    assert_status(pier_sim_run(sim, PIER_SECOND), PIER_TIMED_OUT);
    assert_status(pier_sim_pause(far_host, 2 * PIER_SECOND), PIER_OK);
    assert_status(pier_sim_run(sim, 2 * PIER_SECOND + MS), PIER_TIMED_OUT);
    restart_server();
    pier_sim_run(sim, 700 * PIER_SECOND);

    for (size_t i = 0; i < CLIENT_HOSTS; i++)
        pier_loop_free(clients[i]);
    pier_loop_free(far_loop);
    far_loop = NULL;
    assert_int_equal(successes, CLIENT_HOSTS * (WORKERS + 1));
    assert_int_equal(history.replies, CLIENT_HOSTS * WORKERS * REQUESTS);
    assert_true(history.failures > 0);
    history.digest = pier_sim_digest(sim);
}

TEST(a_program_of_tasks_replays_from_its_seed_through_faults_a_pause_and_a_crash)
{
    static struct history first;
    for (uint64_t seed = 1; seed <= 5; seed++) {
        run_program(seed);
        assert_true(history.digest != first.digest);
        assert_string_not_equal(history.trace, first.trace);
        first = history;
        run_program(seed);
        assert_true(history.digest == first.digest);
        assert_string_equal(history.trace, first.trace);
    }
}

static pier_status sleep_briefly(pier_task *task, void *began)
{
    if (began)
        *(pier_time *)began = pier_now(pier_task_loop(task));
    return PIER_AWAIT(task, pier_timer, pier_task_loop(task), 10 * MS)->status;
}

TEST(the_tasks_of_a_paused_host_neither_begin_nor_continue)
{
    SIMULATE(0);
    pier_op sleeping = far_op(pier_task_start(far_loop, NULL, sleep_briefly, NULL, RECORD_FAR));
    run_for(MS);
    pier_time start = pier_now(loop), began = 0;
    assert_status(pier_sim_pause(far_host, 60 * PIER_SECOND), PIER_OK);
    pier_op late = far_op(pier_task_start(far_loop, NULL, sleep_briefly, &began, RECORD_FAR));
    await_ok(pier_task_start(loop, NULL, sleep_briefly, NULL, RECORD));
    run_for(59 * PIER_SECOND);
    assert_null(outcome_of(sleeping));
    await_ok(sleeping);
    await_ok(late);
    assert_in_range(began - start, 60 * PIER_SECOND, 60 * PIER_SECOND + MS);
}

enum { TASKS = 16, ROUNDS = 30, STACK_IN_USE = 200 * 1024 };

static unsigned suspended;

static pier_status fill_stack_and_receive(pier_task *task, void *stream)
{
    char bytes[STACK_IN_USE];
    memset(bytes, 1, sizeof bytes);
    pier_task_own(task, stream);
    suspended++;
    pier_status status = PIER_AWAIT(task, pier_read, stream, bytes, sizeof bytes)->status;
    suspended -= status == PIER_CLOSED;
    return status;
}

static void suspend_tasks(void)
{
    for (int i = 0; i < TASKS; i++)
        pier_task_start(far_loop, NULL, fill_stack_and_receive, connect_across(NULL).server, NULL,
                        NULL);
    run_for(MS);
    assert_int_equal(suspended, TASKS);
}

static void crash_with_tasks(void)
{
    SIMULATE(0);
    suspend_tasks();
    assert_status(pier_sim_crash(far_host), PIER_OK);
    run_for(PIER_SECOND);
    assert_int_equal(suspended, TASKS);
    pier_loop_free(far_loop);
    far_loop = loop_on(far_host);
}

static void free_while_paused(void)
{
    SIMULATE(0);
    suspend_tasks();
    assert_status(pier_sim_pause(far_host, 3600 * PIER_SECOND), PIER_OK);
    pier_loop_free(far_loop);
    far_loop = NULL;
}

static void free_the_simulation_first(void)
{
    SIMULATE(0);
    suspend_tasks();
    pier_sim_free(sim);
    sim = NULL;
    pier_loop_free(far_loop);
    far_loop = NULL;
}

/* The allocator does not see stacks, so the test looks at resident memory. If any one of the three
 * ways leaked its stacks, that memory would grow by twice the limit. */
TEST(suspended_tasks_unwind_and_leave_no_stack_after_a_crash_a_pause_or_the_end_of_the_simulation)
{
    void (*const ways[])(void) = {crash_with_tasks, free_while_paused, free_the_simulation_first};
    size_t before = 0;
    for (size_t round = 0; round <= ROUNDS; round++) {
        ways[round % COUNT_OF(ways)]();
        assert_int_equal(suspended, 0);
        before = round == 0 ? os_resident_bytes() : before;
    }
    size_t limit = ROUNDS / COUNT_OF(ways) * TASKS * STACK_IN_USE / 2;
    assert_in_range(os_resident_bytes(), 0, before + limit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_CASE(a_program_of_tasks_replays_from_its_seed_through_faults_a_pause_and_a_crash),
        SIM_CASE(the_tasks_of_a_paused_host_neither_begin_nor_continue),
        SIM_CASE(
            suspended_tasks_unwind_and_leave_no_stack_after_a_crash_a_pause_or_the_end_of_the_simulation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
