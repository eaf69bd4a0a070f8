/* The cost of a listing grows linearly, however the items are arranged. */
#include "counter.h"
#include "simulation.h"

static void count_item(void *count, const pier_item *item)
{
    (void)item;
    ++*(size_t *)count;
}

static void assert_lists(size_t expected)
{
    size_t count = 0;
    count_from_here();
    assert_status(pier_loop_list(loop, count_item, &count), PIER_OK);
    assert_int_equal(count, expected);
}

static void list_nested_scopes(size_t count)
{
    pier_scope *inner = NULL;
    for (size_t i = 0; i < count; i++) {
        pier_scope *outer;
        assert_status(pier_scope_open(loop, NULL, NULL, NULL, &outer), PIER_OK);
        pier_in(outer, pier_scope_id(inner));
        pier_in(outer, pier_timer(loop, PIER_FOREVER, NULL, NULL));
        inner = outer;
    }
    assert_lists(2 * count);
}

static void list_handles_and_posts(size_t count)
{
    pier_scope *owner;
    assert_status(pier_scope_open(loop, NULL, NULL, NULL, &owner), PIER_OK);
    for (size_t i = 0; i < count; i++) {
        pair ends = memory_pair();
        pier_scope_own(owner, ends.client);
        pier_close(ends.server, NULL, NULL);
        pier_post(loop, pier_ignore_result, NULL);
    }
    assert_lists(3 * count + 1);
}

static pier_status await_post(pier_task *task, void *unused)
{
    (void)unused;
    return PIER_AWAIT(task, pier_post, loop)->status;
}

static pier_status list_from_task(pier_task *task, void *count)
{
    (void)task;
    assert_lists(2 * *(size_t *)count + 1);
    return PIER_OK;
}

static void list_awaited_posts(size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_true(pier_task_start(loop, NULL, await_post, NULL, NULL, NULL) > 0);
    await_ok(pier_task_start(loop, NULL, list_from_task, &count, RECORD));
}

TEST(a_listing_costs_in_step_with_its_items)
{
    assert_linear(list_nested_scopes, 200);
    assert_linear(list_handles_and_posts, 200);
    assert_linear(list_awaited_posts, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(a_listing_costs_in_step_with_its_items)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
