/* A listing is safe whatever its visitor does, and its text is safe whatever the names are. */
#include "items.h"
#include "network.h"

enum { PAIRS = 40 };

static pier_stream *streams[2 * PAIRS];
static size_t visits;

static void open_streams(pier_scope *owner)
{
    visits = 0;
    for (size_t i = 0; i < PAIRS; i++) {
        pair ends = memory_pair();
        streams[2 * i] = ends.client;
        streams[2 * i + 1] = ends.server;
        pier_scope_own(owner, ends.server);
    }
}

static void close_stream_at(size_t index)
{
    pier_close(streams[index], NULL, NULL);
    streams[index] = NULL;
}

static pier_scope *new_scope(void)
{
    pier_scope *scope;
    assert_status(pier_scope_open(loop, NULL, NULL, NULL, &scope), PIER_OK);
    return scope;
}

static void close_visited(void *user, const pier_item *item)
{
    (void)user;
    for (size_t i = 0; item->type == PIER_ITEM_HANDLE && i < COUNT_OF(streams); i++) {
        visits += streams[i] == item->handle;
        if (streams[i] == item->handle)
            close_stream_at(i);
    }
}

TEST(a_visitor_that_closes_each_handle_misses_none)
{
    open_streams(new_scope());
    assert_status(pier_loop_list(loop, close_visited, NULL), PIER_OK);
    assert_int_equal(visits, COUNT_OF(streams));
}

static void start_more(void *user, const pier_item *item)
{
    (void)user, (void)item;
    assert_true(++visits < 10000);
    pier_timer(loop, PIER_FOREVER, NULL, NULL);
    pier_post(loop, pier_ignore_result, NULL);
    memory_pair();
    assert_status(pier_loop_run(loop), PIER_INVALID);
    assert_true(list() > 0);
}

TEST(a_visitor_that_keeps_starting_things_and_lists_again_comes_to_an_end)
{
    visits = 0;
    pier_timer(loop, PIER_FOREVER, NULL, NULL);
    assert_status(pier_loop_list(loop, start_more, NULL), PIER_OK);
    assert_true(visits > 1);
    assert_false(pier_loop_is_running(loop));
}

typedef struct upheaval {
    pier_task *task;
    pier_scope *scope;
    size_t at; /* the visit in which everything ends */
} upheaval;

static void end_everything_and_await(void *user, const pier_item *item)
{
    upheaval *self = user;
    if (visits++ != self->at)
        return;
    for (size_t i = 0; i < COUNT_OF(streams); i += 2)
        close_stream_at(i);
    pier_scope_close(self->scope);
    while (stats().handles > 0 || stats().operations > 1)
        PIER_AWAIT(self->task, pier_timer, loop, 0);
    PIER_AWAIT(self->task, pier_timer, loop, 0); /* the posts run after the timers of a turn */
    char line[PIER_LINE_SIZE];
    assert_true(strlen(pier_format_item(item, line, sizeof line)) > 0);
}

static pier_status list_in_task(pier_task *task, void *argument)
{
    (void)argument;
    for (size_t at = 0; at < 2 * PAIRS + 8; at += at < 10 ? 1 : 7) {
        upheaval plan = {task, new_scope(), at};
        open_streams(plan.scope);
        for (int i = 0; i < 3; i++) {
            pier_post(loop, pier_ignore_result, NULL);
            pier_udp_close(open_udp("127.0.0.1", NULL), NULL, NULL);
        }
        assert_status(pier_loop_list(loop, end_everything_and_await, &plan), PIER_OK);
        assert_int_equal(visits, at + 1);
    }
    return PIER_OK;
}

TEST(a_visitor_in_a_task_may_await_while_everything_ends)
{
    await_ok(pier_task_start(loop, NULL, list_in_task, NULL, RECORD));
}

static void free_the_loop(void *user, const pier_item *item)
{
    (void)user, (void)item;
    visits++;
    pier_loop_free(loop);
}

static void list_while_freed(void *user, const pier_result *result)
{
    (void)result;
    *(size_t *)user = list();
}

TEST(a_visitor_may_free_the_loop_and_its_last_callbacks_may_list_it)
{
    size_t last = 0;
    open_streams(NULL);
    pier_timer(loop, PIER_FOREVER, list_while_freed, &last);
    assert_status(pier_loop_list(NULL, collect, NULL), PIER_INVALID);
    assert_status(pier_loop_list(loop, NULL, NULL), PIER_INVALID);
    assert_status(pier_loop_list(loop, free_the_loop, NULL), PIER_CLOSED);
    loop = NULL;
    assert_int_equal(visits, COUNT_OF(streams) + 1);
    assert_int_equal(last, COUNT_OF(streams));
}

TEST(a_listing_keeps_the_last_result_and_the_last_error_of_the_loop)
{
    pair ends = connect_pair();
    pier_listener *listener = listen_on("127.0.0.1", NULL), *second;
    reset_stream(ends.server);
    await_status(pier_recv(ends.client, RECORD), PIER_RESET); /* so it has no peer to ask for */
    assert_status(pier_listen(loop, "127.0.0.1", port_of(listener), NULL, &second),
                  PIER_ADDRESS_IN_USE);
    int32_t error = pier_loop_os_error(loop);
    const pier_result *result = PIER_RUN(loop, pier_fs_real_path, loop, path_of(""));
    size_t length = strlen(result->text);
    list();
    assert_int_equal(strlen(result->text), length);
    assert_int_equal(pier_loop_os_error(loop), error);
}

static const char *subject_for(const char *name)
{
    pier_scope *scope = new_scope();
    pier_scope_set_name(scope, name);
    return item_of(pier_scope_id(scope))->subject;
}

TEST(control_characters_and_invalid_bytes_are_escaped)
{
    assert_string_equal(subject_for("a\nb\r\x1b[2J\x7f"), "a\\x0ab\\x0d\\x1b[2J\\x7f");
    assert_string_equal(subject_for("caf\xc3\xa9 \xf0\x9f\x9a\xa2 C:\\dir"),
                        "caf\xc3\xa9 \xf0\x9f\x9a\xa2 C:\\dir");
    assert_string_equal(subject_for("\xff\xc3"), "\\xff\\xc3");
    assert_string_equal(subject_for("\xc2\x85\xe2\x80\xa8\xed\xa0\x80"),
                        "\\xc2\\x85\\xe2\\x80\\xa8\\xed\\xa0\\x80");
    assert_string_equal(item_of(pier_fs_stat(loop, "a\tb", RECORD))->subject, "a\\x09b");
}

TEST(long_text_is_cut_between_characters_and_the_longest_line_fits)
{
    char *name = scratch(3 * KIB + 1);
    for (size_t i = 0; i < 3 * KIB; i++)
        name[i] = "\xe2\x82\xac"[i % 3];
    pier_scope *outer = new_scope(), *inner = new_scope();
    pier_scope_set_name(outer, name);
    pier_scope_set_name(inner, name);
    pier_item item = *item_of(pier_in(outer, pier_scope_id(inner)));
    const char *texts[] = {item.subject, item.scope_name};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        size_t kept = strlen(texts[i]) - 3;
        assert_true(kept >= 60 && kept % 3 == 0);
        assert_string_equal(texts[i] + kept, "...");
    }

    char line[2 * PIER_LINE_SIZE];
    for (size_t size = 1; size < 40; size++) {
        const char *start = strchr(pier_format_item(&item, line, size), '[');
        assert_true(strlen(line) < size && (!start || strlen(start + 1) % 3 == 0));
    }
    const pier_time longest = PIER_FOREVER - 3;
    item = (pier_item){PIER_ITEM_LINGERING,
                       UINT32_MAX,
                       "wait_for_shutdown",
                       INT64_MAX,
                       line,
                       item.subject,
                       INT64_MAX,
                       item.scope_name,
                       0,
                       longest,
                       longest + 1,
                       longest,
                       longest,
                       record,
                       NULL,
                       abort};
    assert_true(strlen(pier_format_item(&item, line, sizeof line)) < PIER_LINE_SIZE - 40);
}

TEST(a_line_has_the_fields_that_are_known)
{
    const pier_op first = INT64_C(1) << 32;
    pier_item item = {PIER_ITEM_OPERATION,
                      PIER_ITEM_KEEPS_RUNNING | PIER_ITEM_AWAITED,
                      "recv",
                      first + 2,
                      .subject = "192.0.2.7:443",
                      .scope = first + 1,
                      .scope_name = "fetch",
                      .now = MS,
                      .age = 3250 * MS,
                      .deadline = 251 * MS,
                      .effective_deadline = MS + 1500,
                      .duration = PIER_UNKNOWN_TIME};
    char line[PIER_LINE_SIZE];
    assert_string_equal(pier_format_item(&item, line, sizeof line),
                        "recv 2.1 [192.0.2.7:443], awaited by 1.1 \"fetch\", age 3.2 s, "
                        "deadline in 250 ms, scope's deadline in 1.5 us, keeps the loop running");
    assert_string_equal(pier_format_item(NULL, line, sizeof line), "no item");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_visitor_that_closes_each_handle_misses_none),
        CASE(a_visitor_that_keeps_starting_things_and_lists_again_comes_to_an_end),
        CASE(a_visitor_in_a_task_may_await_while_everything_ends),
        CASE(a_visitor_may_free_the_loop_and_its_last_callbacks_may_list_it),
        CASE(a_listing_keeps_the_last_result_and_the_last_error_of_the_loop),
        CASE(control_characters_and_invalid_bytes_are_escaped),
        CASE(long_text_is_cut_between_characters_and_the_longest_line_fits),
        CASE(a_line_has_the_fields_that_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
