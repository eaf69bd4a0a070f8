/* What a listing says: who keeps the loop running, and the scopes, deadlines and ages of items.
 * Each call of list() also compares the listing with pier_loop_busy(). */
#include "items.h"
#include "layers.h"
#include "network.h"

#define HOUR (3600 * PIER_SECOND)

static bool keeps(const pier_item *item)
{
    return item->flags & PIER_ITEM_KEEPS_RUNNING;
}

TEST(an_operation_keeps_the_loop_running_unless_it_is_in_the_background)
{
    assert_int_equal(list(), 0);
    pier_stream *stream = connect_pair().client;
    assert_false(keeps(item_of_handle(stream)));
    pier_op read = pier_recv(stream, record, &stream);
    const pier_item *item = item_of(read);
    assert_int_equal(item->flags, PIER_ITEM_KEEPS_RUNNING);
    assert_true(item->handle == stream && item->callback == record && item->user == &stream);
    assert_true(item->age == PIER_UNKNOWN_TIME && item->duration == PIER_UNKNOWN_TIME);
    assert_true(item->deadline == PIER_FOREVER && item->scope == 0);
    assert_false(keeps(item_of(pier_background(loop, read, true))));

    pier_op timer = pier_timer(loop, HOUR, RECORD);
    pier_cancel(loop, timer);
    assert_int_equal(item_of(timer)->flags, PIER_ITEM_KEEPS_RUNNING | PIER_ITEM_COMPLETE);
}

TEST(every_waiting_post_is_listed_in_order)
{
    for (int round = 0; round < 3; round++) {
        static char tags[2500];
        size_t count = round == 1 ? 572 : COUNT_OF(tags); /* the second round ends with a page */
        for (size_t i = 0; i < count; i++)
            assert_status(pier_post(loop, pier_ignore_result, &tags[i]), PIER_OK);
        assert_int_equal(list(), count);
        for (size_t i = 0; i < MAX_ITEMS; i++)
            assert_true(seen.at[i].type == PIER_ITEM_POST && seen.at[i].user == &tags[i]);
        assert_status(pier_loop_run(loop), PIER_OK);
        assert_int_equal(list(), 0);
    }
}

TEST(a_closing_handle_keeps_the_loop_running_and_shows_its_callback)
{
    pair ends = connect_pair();
    pier_udp *udp = open_udp("127.0.0.1", NULL);
    make_file("file", "", 0);
    pier_file *file = open_file("file", PIER_FILE_READ);
    pier_op *tags[] = {new_tag(), new_tag(), new_tag()};
    pier_recv(ends.client, RECORD);
    pier_close(ends.client, record_tagged, tags[0]);
    pier_udp_close(udp, record_tagged, tags[1]);
    pier_file_close(file, record_tagged, tags[2]);
    const void *handles[] = {ends.client, udp, file};
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        const pier_item *item = listed(PIER_ITEM_CLOSING, 0, handles[i]);
        assert_true(keeps(item) && item->callback == record_tagged && item->user == tags[i]);
        assert_null(find_item(PIER_ITEM_HANDLE, 0, handles[i]));
    }
    pier_close(ends.server, NULL, NULL);
    RUN_UNTIL(list() == 0);
}

TEST(a_layer_that_lingers_keeps_the_loop_running)
{
    pair ends = with_blocks(connect_narrow_pair());
    const char *peer = loopback(local_port_of(ends.server));
    const uint8_t *data = patterned(16 * KIB);
    /* The last write succeeds although the peer has not taken all of it. */
    for (pier_op write = 0; !write || await(write)->status == PIER_OK;)
        write = pier_timeout(loop, pier_write(ends.client, data, 16 * KIB, RECORD), 50 * MS);
    pier_op *closed = new_tag();
    pier_close(ends.client, record_tagged, closed);
    RUN_UNTIL(list() > 0 && outcome_of(*closed));
    const pier_item *item = NULL;
    for (size_t i = 0; i < seen.count; i++)
        item = seen.at[i].type == PIER_ITEM_LINGERING && keeps(&seen.at[i]) ? &seen.at[i] : item;
    assert_true(item && strcmp(item->subject, peer) == 0);
    reset_stream(ends.server);
    RUN_UNTIL(list() == 0);
}

static pier_scope *open_scope(pier_scope *parent, const char *name)
{
    pier_scope *scope;
    assert_status(pier_scope_open(loop, parent, RECORD, &scope), PIER_OK);
    pier_scope_set_name(scope, name);
    return scope;
}

TEST(a_member_shows_its_scope_its_own_callback_and_both_deadlines)
{
    pier_time now = pier_now(loop);
    pier_scope *outer = open_scope(NULL, "outer"), *inner = open_scope(outer, "inner");
    assert_false(keeps(item_of(pier_scope_id(outer))));
    assert_int_equal(item_of(pier_scope_id(inner))->scope, pier_scope_id(outer));
    pier_scope_deadline(outer, now + HOUR);
    pier_scope_deadline(inner, now + 2 * HOUR);
    pier_op timer = pier_in(inner, pier_timer(loop, 60 * PIER_SECOND, record, &now));
    const pier_item *item = item_of(pier_deadline(loop, timer, now + 3 * HOUR));
    assert_true(item->callback == record && item->user == &now);
    assert_int_equal(item->scope, pier_scope_id(inner));
    assert_string_equal(item->scope_name, "inner");
    assert_int_equal(item->deadline, now + 3 * HOUR);
    assert_int_equal(item->effective_deadline, now + HOUR);
    pier_scope_deadline(outer, PIER_FOREVER);
    assert_int_equal(item_of(timer)->effective_deadline, now + 2 * HOUR);
    pier_scope_cancel(outer);
    assert_int_equal(item_of(pier_scope_id(inner))->flags, PIER_ITEM_INTERRUPTED);
}

TEST(a_handle_shows_its_owner_until_it_has_closed)
{
    pier_scope *scope = open_scope(NULL, "owner");
    pier_op id = pier_scope_id(scope);
    pier_udp *udp = pier_scope_own(scope, open_udp("127.0.0.1", NULL));
    pier_stream *stream = pier_scope_own(scope, memory_pair().client);
    make_file("file", "", 0);
    pier_scope_own(scope, open_file("file", PIER_FILE_READ));
    assert_string_equal(item_of_handle(udp)->scope_name, "owner");
    assert_int_equal(item_of_handle(stream)->scope, id);
    pier_scope_close(scope);
    while (!outcome_of(id)) {
        for (size_t i = list(); i-- > 0;)
            assert_true(seen.at[i].type != PIER_ITEM_CLOSING ||
                        (seen.at[i].scope == id && !seen.at[i].callback));
        pier_loop_step(loop, 0);
    }
    assert_int_equal(list(), 1);
}

typedef struct sleeper {
    bool is_shielded;
    pier_op timer;
} sleeper;

static pier_status sleep_briefly(pier_task *task, void *argument)
{
    sleeper *self = argument;
    pier_task_shield(task, self->is_shielded);
    return PIER_AWAIT(task, pier_timer, loop, HOUR)->status;
}

static pier_status await_sleeper(pier_task *task, void *argument)
{
    return PIER_AWAIT(task, pier_task_start, loop, PIER_OPTS(pier_task_opts, .name = "child"),
                      sleep_briefly, argument)
        ->status;
}

TEST(an_awaited_operation_follows_its_task_and_shares_its_fate)
{
    for (int is_shielded = 0; is_shielded < 2; is_shielded++) {
        sleeper plan = {is_shielded};
        pier_time deadline = pier_now(loop) + HOUR / 2;
        pier_op parent = pier_task_start(loop, NULL, await_sleeper, &plan, RECORD);
        pier_deadline(loop, parent, deadline);
        RUN_UNTIL(list() == 3);
        const pier_item *task = &seen.at[0], *child = &seen.at[1], *timer = &seen.at[2];
        assert_true(task->id == parent && child->scope == parent && timer->scope == child->id);
        assert_true(task->function == (pier_function *)await_sleeper && task->argument == &plan);
        assert_string_equal(timer->scope_name, "child");
        assert_int_equal(timer->flags, PIER_ITEM_KEEPS_RUNNING | PIER_ITEM_AWAITED);
        assert_true(!timer->callback && !timer->user && timer->deadline == PIER_FOREVER);
        assert_int_equal(timer->effective_deadline, is_shielded ? PIER_FOREVER : deadline);
        pier_background(loop, parent, true);
        assert_true(list() == 3 && seen.keeping == 0);
        pier_cancel(loop, timer->id);
        await_status(parent, PIER_CANCELLED);
    }
}

static pier_status await_post(pier_task *task, void *unused)
{
    (void)unused;
    return PIER_AWAIT(task, pier_post, loop)->status;
}

static pier_status await_close(pier_task *task, void *stream)
{
    return PIER_AWAIT(task, pier_close, stream)->status;
}

static pier_status check_awaited(pier_task *task, void *tasks)
{
    (void)task;
    const uint32_t types[] = {PIER_ITEM_POST, PIER_ITEM_CLOSING};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const pier_item *item = listed(types[i], 0, NULL);
        assert_int_equal(item->flags, PIER_ITEM_KEEPS_RUNNING | PIER_ITEM_AWAITED);
        assert_true(item->scope == ((pier_op *)tasks)[i] && !item->callback && !item->user);
    }
    return PIER_OK;
}

TEST(an_awaited_post_or_close_shows_its_task)
{
    pier_op tasks[2];
    tasks[0] = pier_task_start(loop, NULL, await_post, NULL, RECORD);
    tasks[1] = pier_task_start(loop, NULL, await_close, memory_pair().client, RECORD);
    await_ok(pier_task_start(loop, NULL, check_awaited, tasks, RECORD));
}

static pier_op goal;

static void check_goal(void *scope, const pier_result *result)
{
    (void)result;
    for (int is_member = 0; is_member < 2; is_member++, pier_in(scope, goal))
        assert_true(item_of(goal)->callback == record && item_of(goal)->user == &goal);
    pier_cancel(loop, goal);
}

TEST(the_goal_of_a_run_shows_its_own_callback)
{
    pier_scope *scope = open_scope(NULL, NULL);
    for (int joins_first = 0; joins_first < 2; joins_first++) {
        goal = pier_in(joins_first ? scope : NULL, pier_timer(loop, HOUR, record, &goal));
        pier_post(loop, check_goal, scope);
        assert_status(pier_loop_run_until(loop, goal)->status, PIER_CANCELLED);
    }
}

static void assert_age(const pier_item *item, pier_time from, pier_time to)
{
    assert_in_range(item->now - item->age, from, to);
}

static void check_on_group_loop(void *has_age, const pier_result *result)
{
    pier_op timer = pier_timer(result->loop, 0, NULL, NULL);
    forget_items();
    pier_loop_list(result->loop, collect, NULL);
    const pier_item *item = find_item(PIER_ITEM_OPERATION, timer, NULL);
    *(bool *)has_age = item && item->age >= 0;
}

TEST(a_loop_that_records_ages_reports_them_and_so_does_its_group)
{
    replace_loop(LOOP_OPTS(.flags = PIER_LOOP_RECORD_AGES));
    pier_time before = pier_now(loop);
    pair ends = connect_pair();
    pier_op read = pier_recv(ends.client, RECORD);
    pier_time after = pier_now(loop);
    run_for(20 * MS);
    pier_in(open_scope(NULL, NULL), read);
    assert_age(item_of(read), before, after);
    assert_age(item_of_handle(ends.client), before, after);
    assert_true(item_of(read)->age >= 20 * MS);
    pier_close(ends.client, NULL, NULL);
    assert_age(listed(PIER_ITEM_CLOSING, 0, ends.client), before, after);
    await(read);
    close_stream(ends.server);
    before = pier_now(loop);
    const pier_item *fresh = item_of_handle(memory_pair().client);
    assert_age(fresh, before, fresh->now);

    pier_group *group;
    bool has_age = false;
    assert_status(pier_group_open(loop, 1, &group), PIER_OK);
    pier_post(pier_group_loop(group, 0), check_on_group_loop, &has_age);
    await_ok(pier_group_shutdown(group, RECORD));
    assert_true(has_age);
}

static void list_in_callback(void *user, const pier_result *result)
{
    (void)user, (void)result;
    list();
}

static void act_at_random(uint64_t *seed, pair *ends, pier_op *last)
{
    static sleeper plan;
    pier_cb *cb = list_in_callback;
    switch (random_below(seed, 10)) {
    case 0:
        *last = pier_timer(loop, random_below(seed, 2) * MS, cb, NULL);
        break;
    case 1:
        *last = pier_recv(ends->client, cb, NULL);
        break;
    case 2:
        *last = pier_write(ends->server, "x", 1, cb, NULL);
        break;
    case 3:
        *last = pier_timeout(loop, pier_task_start(loop, NULL, await_sleeper, &plan, cb, NULL), MS);
        break;
    case 4:
        pier_post(loop, cb, NULL);
        break;
    case 5:
        pier_background(loop, *last, true);
        break;
    case 6:
        pier_cancel(loop, *last);
        break;
    case 7:
        *last = pier_flush_close(ends->server, cb, NULL);
        pier_close(ends->client, cb, NULL);
        list();
        *ends = connect_pair();
        break;
    default:
        pier_loop_step(loop, MS);
    }
}

TEST(the_listing_agrees_with_the_loop_in_a_random_history)
{
    replace_loop(LOOP_OPTS(.flags = PIER_LOOP_RECORD_AGES));
    uint64_t seed = 1;
    pair ends = connect_pair();
    pier_op last = 0;
    size_t idle = 0;
    for (int step = 0; step < 600; step++) {
        act_at_random(&seed, &ends, &last);
        list();
        idle += seen.keeping == 0;
    }
    assert_in_range(idle, 1, 599);
    pier_loop_free(loop); /* its last callbacks list it too */
    loop = NULL;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_operation_keeps_the_loop_running_unless_it_is_in_the_background),
        CASE(every_waiting_post_is_listed_in_order),
        CASE(a_closing_handle_keeps_the_loop_running_and_shows_its_callback),
        CASE(a_layer_that_lingers_keeps_the_loop_running),
        CASE(a_member_shows_its_scope_its_own_callback_and_both_deadlines),
        CASE(a_handle_shows_its_owner_until_it_has_closed),
        CASE(an_awaited_operation_follows_its_task_and_shares_its_fate),
        CASE(an_awaited_post_or_close_shows_its_task),
        CASE(the_goal_of_a_run_shows_its_own_callback),
        CASE(a_loop_that_records_ages_reports_them_and_so_does_its_group),
        CASE(the_listing_agrees_with_the_loop_in_a_random_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
