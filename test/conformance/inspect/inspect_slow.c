/* The hook for slow callbacks. A loaded machine can make any callback slow, so these tests count
 * the reports of the functions that they make slow, and compare the others with the total time. */
#include "items.h"

#define THRESHOLD (2 * MS)
#define DELAY (3 * MS)

static void dawdle(void)
{
    for (pier_time until = pier_now(loop) + DELAY; pier_now(loop) < until;)
        os_sleep(MS);
}

static void slow_callback(void *user, const pier_result *result)
{
    (void)user, (void)result;
    dawdle();
}

static pier_time began;

static void begin(void)
{
    forget_items();
    began = pier_now(loop);
    assert_status(pier_loop_on_slow(loop, THRESHOLD, collect, NULL), PIER_OK);
}

/* Asserts that `function` was reported `count` times, and that no time was reported twice. Returns
 * the last of those reports. */
static const pier_item *reports(pier_function *function, size_t count, const char *kind)
{
    const pier_item *last = seen.at;
    pier_time total = 0;
    for (const pier_item *item = seen.at; item < seen.at + seen.count; item++) {
        total += item->duration;
        bool is_function = item->type == PIER_ITEM_FUNCTION;
        if ((is_function ? item->function : (pier_function *)item->callback) != function)
            continue;
        assert_true(count-- > 0 && item->duration >= DELAY);
        assert_string_equal(item->kind, kind);
        last = item;
    }
    assert_int_equal(count, 0);
    assert_true(total <= pier_now(loop) - began);
    return last;
}

#define REPORTS(function, count, kind) reports((pier_function *)(function), count, kind)

static void run(void)
{
    assert_status(pier_loop_run(loop), PIER_OK);
}

TEST(the_callback_of_an_operation_is_reported_with_its_scope_and_its_peer)
{
    pair ends = connect_pair();
    pier_scope *scope;
    assert_status(pier_scope_open(loop, NULL, NULL, NULL, &scope), PIER_OK);
    pier_scope_set_name(scope, "session");
    begin();
    pier_op write = pier_in(scope, pier_write(ends.client, "x", 1, slow_callback, &ends));
    pier_loop_run_until(loop, write);
    const pier_item *item = REPORTS(slow_callback, 1, "write");
    assert_true(item->type == PIER_ITEM_OPERATION && item->id == write && item->user == &ends);
    assert_true(item->handle == ends.client && item->scope == pier_scope_id(scope));
    assert_string_equal(item->scope_name, "session");
    assert_string_equal(item->subject, loopback(local_port_of(ends.server)));
}

TEST(the_callback_of_a_handshake_is_reported_with_its_peer)
{
    static const pier_layer plain = {sizeof plain};
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    uint16_t port = port_of(listener);
    pier_stream *bare = connect_to(listener, "127.0.0.1", NULL).client;
    begin();
    pier_wrap(bare, &plain, NULL, slow_callback, NULL);
    run();
    assert_string_equal(REPORTS(slow_callback, 1, "wrap")->subject, loopback(port));
    begin();
    pier_connect_wrap(loop, "127.0.0.1", port, NULL, &plain, NULL, slow_callback, NULL);
    run();
    assert_string_equal(REPORTS(slow_callback, 1, "connect_wrap")->subject, loopback(port));
}

static void free_name_slowly(void *name, const pier_result *result)
{
    (void)result;
    free(name);
    dawdle();
}

TEST(posts_and_the_close_callbacks_of_handles_and_scopes_are_reported)
{
    begin();
    pier_post(loop, slow_callback, &began);
    run();
    assert_ptr_equal(REPORTS(slow_callback, 1, "post")->user, &began);

    begin();
    pier_stream *stream = memory_pair().client;
    pier_close(stream, slow_callback, NULL);
    run();
    assert_int_equal(REPORTS(slow_callback, 1, "stream")->type, PIER_ITEM_CLOSING);
    assert_ptr_equal(REPORTS(slow_callback, 1, "stream")->handle, stream);

    begin();
    char *name = calloc(2, 1);
    pier_scope *scope;
    assert_status(pier_scope_open(loop, NULL, free_name_slowly, name, &scope), PIER_OK);
    pier_scope_set_name(scope, name ? memset(name, 's', 1) : NULL);
    pier_scope_close(scope);
    run();
    assert_string_equal(REPORTS(free_name_slowly, 1, "scope")->subject, "s");
}

static pier_status four_stretches(pier_task *task, void *argument)
{
    (void)argument;
    dawdle();
    PIER_AWAIT(task, pier_timer, loop, 0);
    dawdle();
    PIER_AWAIT(task, pier_post, loop);
    dawdle();
    PIER_AWAIT(task, pier_close, memory_pair().client);
    dawdle();
    return PIER_OK;
}

TEST(each_stretch_of_a_task_is_reported_once)
{
    begin();
    pier_loop_on_slow(loop, 0, collect, NULL);
    pier_op task = pier_task_start(loop, PIER_OPTS(pier_task_opts, .name = "worker"),
                                   four_stretches, &began, NULL, NULL);
    run();
    assert_int_equal(seen.count, 4);
    const pier_item *item = REPORTS(four_stretches, 4, "task");
    assert_true(item->id == task && item->argument == &began);
    assert_string_equal(item->subject, "worker");
}

static void slow_handler(void *server, pier_stream *stream)
{
    pier_close(stream, NULL, NULL);
    pier_server_close(*(pier_server **)server, NULL, NULL);
    dawdle();
}

TEST(a_handler_is_reported_and_the_steps_of_its_server_are_not)
{
    begin();
    pier_loop_on_slow(loop, 0, collect, NULL);
    pier_server *server;
    pier_addr addr;
    assert_status(pier_serve(loop, "127.0.0.1", 0, NULL, slow_handler, &server, &server), PIER_OK);
    pier_server_addr(server, &addr);
    pier_op connect = pier_connect_addr(loop, &addr, NULL, RECORD);
    run();
    assert_ptr_equal(REPORTS(slow_handler, 1, "handler")->argument, &server);
    assert_int_equal(seen.count, 1 + (find_item(PIER_ITEM_OPERATION, connect, NULL) != NULL));
}

static pier_status slow_handshake(void *state, pier_passage *passage)
{
    (void)state, (void)passage;
    dawdle();
    return PIER_OK;
}

static pier_status slow_encode(void *state, pier_passage *passage)
{
    (void)state;
    dawdle();
    return pier_bytebuf_put(passage->wire, passage->input.data, passage->input.size);
}

static void slow_free(void *state)
{
    (void)state;
    dawdle();
}

static const pier_layer slow_layer = {sizeof slow_layer, .handshake = slow_handshake,
                                      .encode = slow_encode, .free = slow_free};
static pier_op wrap;

static void wrap_in_callback(void *stream, const pier_result *result)
{
    (void)result;
    wrap = pier_wrap(stream, &slow_layer, &wrap, RECORD);
    assert_int_equal(seen.count, 0); /* the hook does not run inside a call of pier */
}

TEST(the_functions_of_a_layer_are_reported_and_do_not_count_for_their_caller)
{
    pier_stream *below = memory_pair().client;
    begin();
    pier_post(loop, wrap_in_callback, below);
    run();
    const pier_item *item = REPORTS(slow_handshake, 1, "layer");
    assert_true(item->id == wrap && item->argument == &wrap && item->handle == below);
    pier_stream *stream = await_ok(wrap)->stream;
    pier_op write = pier_write(stream, "x", 1, RECORD);
    run();
    item = REPORTS(slow_encode, 1, "layer");
    assert_true(item->id == write && item->handle == stream);
    pier_close(stream, NULL, NULL);
    run();
    REPORTS(slow_free, 1, "layer");
}

static pier_status slow_decode(void *context, pier_scan *scan)
{
    (void)context;
    dawdle();
    scan->length = 1;
    return PIER_OK;
}

static pier_status read_one_frame(pier_task *task, void *stream)
{
    return PIER_AWAIT(task, pier_read_frame, stream,
                      PIER_FRAMING(PIER_FRAME_CUSTOM, .decode = slow_decode, .context = &wrap))
        ->status;
}

TEST(the_function_of_a_framing_is_reported_with_the_task_that_reads)
{
    pair ends = memory_pair();
    send_text(ends.server, "x");
    begin();
    pier_op task = pier_task_start(loop, NULL, read_one_frame, ends.client, NULL, NULL);
    run();
    const pier_item *item = REPORTS(slow_decode, 1, "framing");
    assert_true(item->id > 0 && item->scope == task && item->argument == &wrap);
}

static void replace_hook(void *next, const pier_item *item)
{
    collect(NULL, item);
    pier_loop_on_slow(loop, THRESHOLD, next ? replace_hook : NULL, NULL);
}

TEST(nothing_is_reported_below_the_threshold_or_after_the_hook_has_removed_itself)
{
    begin();
    assert_status(pier_loop_on_slow(NULL, 0, collect, NULL), PIER_INVALID);
    assert_status(pier_loop_on_slow(loop, -1, collect, NULL), PIER_INVALID);
    pier_loop_on_slow(loop, TEST_TIMEOUT, collect, NULL);
    pier_post(loop, slow_callback, NULL);
    run();
    assert_int_equal(seen.count, 0);
    pier_loop_on_slow(loop, THRESHOLD, replace_hook, &began);
    for (int i = 0; i < 4; i++)
        pier_timer(loop, 0, slow_callback, NULL);
    run();
    REPORTS(slow_callback, 2, "timer");
}

static void free_the_loop(void *user, const pier_item *item)
{
    collect(user, item);
    pier_loop_free(loop);
}

TEST(the_hook_may_free_the_loop_and_still_hears_of_the_last_callbacks)
{
    begin();
    pier_loop_on_slow(loop, THRESHOLD, free_the_loop, NULL);
    pier_timer(loop, PIER_FOREVER, slow_callback, NULL);
    pier_wrap(memory_pair().client, &slow_layer, NULL, pier_ignore_result, NULL);
    assert_status(pier_loop_run(loop), PIER_CLOSED);
    loop = NULL;
    size_t slow = 0;
    for (size_t i = 0; i < seen.count; i++)
        slow += seen.at[i].callback == slow_callback || seen.at[i].type == PIER_ITEM_FUNCTION;
    assert_int_equal(slow, 3); /* the handshake, the timer and the layer's `free` */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_callback_of_an_operation_is_reported_with_its_scope_and_its_peer),
        CASE(the_callback_of_a_handshake_is_reported_with_its_peer),
        CASE(posts_and_the_close_callbacks_of_handles_and_scopes_are_reported),
        CASE(each_stretch_of_a_task_is_reported_once),
        CASE(a_handler_is_reported_and_the_steps_of_its_server_are_not),
        CASE(the_functions_of_a_layer_are_reported_and_do_not_count_for_their_caller),
        CASE(the_function_of_a_framing_is_reported_with_the_task_that_reads),
        CASE(nothing_is_reported_below_the_threshold_or_after_the_hook_has_removed_itself),
        CASE(the_hook_may_free_the_loop_and_still_hears_of_the_last_callbacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
