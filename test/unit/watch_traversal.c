/* Changes that happen while a watch is traversing its tree. The back end's call that adds a mark
 * (an inotify watch) is wrapped, so that a test can act at each point of the traversal in turn. */
#include "backend/watch_calls.h"
#include "loop/loop.h"

#include "watching.h"

static const pier__watch_calls *real;
static pier__backend_type wrapped_type;
static pier__system wrapped_system;
static pier__watch_calls wrapped_calls;

/* `action` runs on a pool thread, before the mark for which `countdown` has reached 0. */
static atomic_int countdown;
static pier_status (*action)(void);
static const char *from, *to;

/* If set, `from` is renamed to `to` just after the first mark of a file's contents. The loop then
 * has time to drop the events of that. */
static atomic_bool replaces_marked_file;
static _Atomic uint64_t highest_mark;

static pier_status mark(pier__caller *caller, pier__large_endpoint *queue, const char *path,
                        pier__mark_scope scope, uint64_t *number)
{
    pier_status status = scope == PIER__MARK_ENTRIES && countdown-- == 0 ? action() : PIER_OK;
    if (status == PIER_OK)
        status = real->mark(caller, queue, path, scope, number);
    if (status == PIER_OK && *number > highest_mark)
        highest_mark = *number;
    if (scope == PIER__MARK_CONTENTS && atomic_exchange(&replaces_marked_file, false)) {
        os_replace(from, to);
        os_sleep(50 * MS);
    }
    return status;
}

static void use_wrapped_loop(void)
{
    replace_loop((pier_loop_opts){0});
    real = loop->system->watches;
    SKIP_UNLESS(real && !real->marks_trees, "a watch here has no survey");
    wrapped_calls = *real;
    wrapped_calls.mark = mark;
    wrapped_system = *loop->system;
    wrapped_system.watches = &wrapped_calls;
    wrapped_type = *loop->backend->type;
    wrapped_type.system = loop->system = &wrapped_system;
    loop->backend->type = &wrapped_type;
    countdown = -1;
}

enum { DIRECTORIES = 7 };

static const char *make_tree(const char *name)
{
    make_directory(text_of(name, "/a/moving/deep"));
    make_directory(text_of(name, "/b/inner/deep"));
    return text_of(name, "/");
}

static pier_status rename_directory(void)
{
    return os_replace(from, to) ? PIER_OK : PIER_IO_ERROR;
}

static pier_status reach_limit(void)
{
    return PIER_LIMIT;
}

TEST(a_rename_at_any_point_of_the_first_traversal_is_followed)
{
    use_wrapped_loop();
    action = rename_directory;
    for (int point = 0; point < DIRECTORIES; point++) {
        const char *root = make_tree(numbered("root", (size_t)point));
        from = path_of(text_of(root, "a/moving"));
        to = path_of(text_of(root, "b/inner/moved"));
        countdown = point;
        pier_watch *watch = watch_with(root, PIER_WATCH_RECURSIVE | PIER_WATCH_NOTIFY);
        catch_up(watch, root);
        await_marker(watch, text_of(root, "b/inner/moved/deep/"), "b/inner/moved/deep/");
    }
}

TEST(a_rename_at_any_point_of_the_traversal_of_a_tree_that_moved_in_is_followed)
{
    use_wrapped_loop();
    action = rename_directory;
    for (int point = 0; point < DIRECTORIES; point++) {
        const char *root = text_of(numbered("root", (size_t)point), "/");
        make_directory(root);
        make_tree("guest");
        pier_watch *watch = watch_with(root, PIER_WATCH_RECURSIVE | PIER_WATCH_NOTIFY);
        from = path_of(text_of(root, "guest/a"));
        to = path_of(text_of(root, "guest/b/inner/moved"));
        countdown = point;
        move("guest", text_of(root, "guest"));
        await_change(watch, CREATED, "guest");
        catch_up(watch, root);
        const char *deep = "guest/b/inner/moved/moving/deep/";
        await_marker(watch, text_of(root, deep), deep);
    }
}

TEST(at_the_limit_on_marks_a_watch_scans_unless_it_insists_on_notifications)
{
    use_wrapped_loop();
    action = reach_limit;
    make_directory("root");
    make_tree("guest");
    pier_watch *scanning = watch_with("root", PIER_WATCH_RECURSIVE);
    pier_watch *insisting = watch_with("root", PIER_WATCH_RECURSIVE | PIER_WATCH_NOTIFY);
    pier_watch *bystander = watch_with("root", PIER_WATCH_NOTIFY);
    move("guest", "root/guest");
    countdown = 3;
    await_status(pier_watch_read(insisting, RECORD), PIER_LIMIT);
    await_status(pier_watch_read(insisting, RECORD), PIER_LIMIT);
    countdown = 3;
    await_loss_or(scanning, NULL);
    await_marker(scanning, "root/guest/a/moving/deep/", "guest/a/moving/deep/");
    await_marker(bystander, "root/", "");

    countdown = 3;
    await_marker(watch_with("root", PIER_WATCH_RECURSIVE), "root/guest/b/", "guest/b/");
}

TEST(a_file_that_is_replaced_just_as_it_is_marked_is_reported)
{
    use_wrapped_loop();
    touch("file");
    touch("next");
    from = path_of("next");
    to = path_of("file");
    replaces_marked_file = true;
    pier_watch *watch = watch_with("file", PIER_WATCH_NOTIFY);
    await_quiet(watch);
    touch("file");
    await_change(watch, MODIFIED, "file");
}

/* The kernel numbers its marks in rising order. */
TEST(a_tree_keeps_its_marks_after_a_loss)
{
    use_wrapped_loop();
    highest_mark = 0;
    pier_watch *watch = watch_with(make_tree("root"), PIER_WATCH_RECURSIVE | PIER_WATCH_NOTIFY);
    uint64_t before = highest_mark;
    set_mode("root", 0710);
    await_loss_or(watch, NULL);
    assert_int_equal(highest_mark, before);
    await_marker(watch, "root/b/inner/deep/", "b/inner/deep/");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(a_rename_at_any_point_of_the_first_traversal_is_followed),
        FILES_CASE(a_rename_at_any_point_of_the_traversal_of_a_tree_that_moved_in_is_followed),
        FILES_CASE(at_the_limit_on_marks_a_watch_scans_unless_it_insists_on_notifications),
        FILES_CASE(a_file_that_is_replaced_just_as_it_is_marked_is_reported),
        FILES_CASE(a_tree_keeps_its_marks_after_a_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
