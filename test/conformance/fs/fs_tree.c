/* Removing and listing trees that are partly inaccessible, very deep, or not what their path
 * suggests. */
#include "files.h"

static pier_status remove_tree_of(const char *name)
{
    return await(pier_fs_remove_tree(loop, path_of(name), RECORD))->status;
}

#define NEEDS_PERMISSIONS()                                                                        \
    SKIP_UNLESS(os_obey_permissions(path_of("")), "Windows has no permission bits")

TEST(an_empty_directory_is_removed_though_it_cannot_be_read)
{
    NEEDS_PERMISSIONS();
    make_directory("alone");
    make_directory("tree/closed");
    set_mode("alone", 0);
    set_mode("tree/closed", 0300);
    assert_status(remove_tree_of("alone"), PIER_OK);
    assert_status(remove_tree_of("tree"), PIER_OK);
    assert_string_equal(names_in(""), "");
}

/* Whatever the order of the listing, some of these are listed after "tree/kept". */
static void make_bystanders(void)
{
    for (size_t i = 0; i < 20; i++) {
        make_directory(numbered("tree/a", i));
        assert_true(os_make_empty(path_of(numbered("tree/z", i))));
    }
}

TEST(all_that_may_be_removed_is_gone_when_a_denial_is_reported)
{
    NEEDS_PERMISSIONS();
    const uint32_t modes[] = {0, 0300, 0500, 0600};
    make_directory("tree/kept");
    make_text("tree/kept/file", "x");
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        make_bystanders();
        set_mode("tree/kept", modes[i]);
        const pier_result *result = await(pier_fs_remove_tree(loop, path_of("tree"), RECORD));
        set_mode("tree/kept", 0700);
        assert_status(result->status, PIER_DENIED);
        assert_int_not_equal(result->os_error, 0);
        assert_string_equal(names_in("tree"), "kept");
    }
}

TEST(all_else_is_gone_when_a_file_that_stays_held_is_reported)
{
    make_directory("tree");
    make_text("tree/kept", "x");
    SKIP_UNLESS(os_hold_file(path_of("tree/kept")), "no program can hold a file here");
    make_bystanders();
    assert_status(remove_tree_of("tree"), PIER_BUSY);
    assert_string_equal(names_in("tree"), "kept");
}

TEST(a_file_is_not_removed_by_a_path_that_names_a_directory)
{
    make_text("file", "x");
    assert_status(remove_tree_of("file/"), PIER_NOT_FOUND);
    assert_string_equal(names_in(""), "file");
}

/* Creates a tree in which each level has other names beside the next level, and the first
 * `branches` levels have a second deep branch. Returns the name of the deepest directory. */
static const char *make_deep_tree(const char *top, size_t depth, size_t branches)
{
    for (size_t i = 0; i < depth; i++) {
        make_directory(text_of(top, numbered("/empty", i)));
        assert_true(os_make_empty(path_of(text_of(top, "/a"))));
        const char *branch = top;
        for (size_t j = 0; i < branches && j < depth; j++)
            branch = text_of(branch, "/b");
        make_directory(branch);
        top = text_of(top, "/d");
    }
    make_directory(top);
    return top;
}

TEST(a_deep_tree_is_removed_whole)
{
    make_deep_tree("tree", 40, 2);
    assert_status(remove_tree_of("tree"), PIER_OK);
    assert_string_equal(names_in(""), "");
}

/* When the scan reaches that name, it has closed the upper directories and saved their names. */
TEST(a_scan_has_the_true_path_of_a_name_deep_in_a_tree)
{
    const char *deepest = text_of(make_deep_tree("tree", 50, 0), "/new");
    const pier_watch_opts *opts =
        PIER_OPTS(pier_watch_opts, .flags = PIER_WATCH_RECURSIVE | PIER_WATCH_SCAN, .interval = MS);
    pier_watch *watch = await_ok(pier_watch_open(loop, path_of("tree"), opts, RECORD))->watch;
    make_directory(deepest);
    const pier_result *report = await_ok(pier_watch_read(watch, RECORD));
    assert_int_equal(report->count, 1);
    assert_string_equal(report->changes[0].path, deepest + strlen("tree/"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(an_empty_directory_is_removed_though_it_cannot_be_read),
        FILES_CASE(all_that_may_be_removed_is_gone_when_a_denial_is_reported),
        FILES_CASE(all_else_is_gone_when_a_file_that_stays_held_is_reported),
        FILES_CASE(a_file_is_not_removed_by_a_path_that_names_a_directory),
        FILES_CASE(a_deep_tree_is_removed_whole),
        FILES_CASE(a_scan_has_the_true_path_of_a_name_deep_in_a_tree),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
