/* A child's working directory and PWD, and unusual environments, whatever the parent was started
 * with. */
#include "files.h"
#include "process_state.h"

/* Returns the value of a variable in a child, or NULL. The child must have the variable at most
 * once. */
static const char *value_in_child(const char *name, pier_spawn_opts opts)
{
    pier_bytes all = output_of(WORDS(child_program, "environment"), opts);
    const char *prefix = text_of(name, "=");
    const char *value = NULL;
    for (const char *at = all.data; *at; at += strlen(at) + 1) {
        if (strncmp(at, prefix, strlen(prefix)) == 0) {
            assert_null(value);
            value = at + strlen(prefix);
        }
    }
    return value;
}

static const char *real_path_of(const char *name)
{
    return await_ok(pier_fs_real_path(loop, path_of(name), RECORD))->text;
}

static void expect_pwd(const char *directory, const char *expected)
{
    const char *pwd = value_in_child("PWD", (pier_spawn_opts){.directory = directory});
    assert_non_null(pwd);
    assert_string_equal(pwd, expected);
}

static void begin_in(const char *name)
{
    make_directory(name);
    assert_true(os_enter_directory(path_of(name)));
    os_set_variable("PWD", path_of(name));
}

TEST(pwd_names_the_childs_directory_however_that_is_written)
{
    begin_in("home");
    make_directory("home/d\xc3\xa9 r");
    expect_pwd("d\xc3\xa9 r", real_path_of("home/d\xc3\xa9 r"));
    expect_pwd(path_of("home/d\xc3\xa9 r"), real_path_of("home/d\xc3\xa9 r"));
    expect_pwd("d\xc3\xa9 r/../..", real_path_of(""));
}

TEST(a_pwd_that_is_false_in_the_parent_is_corrected)
{
    begin_in("home");
    for (const char *const *each = WORDS(path_of(""), path_of("missing"), ".", "x"); *each;
         each++) {
        os_set_variable("PWD", *each);
        expect_pwd(NULL, real_path_of("home"));
    }
}

TEST(a_true_pwd_keeps_its_links_and_one_that_is_made_has_none)
{
    begin_in("home");
    SKIP_UNLESS(make_symlink("home", "link"), NO_SYMLINKS);
    os_set_variable("PWD", path_of("link"));
    expect_pwd(NULL, path_of("link"));
    os_set_variable("PWD", path_of(""));
    expect_pwd(path_of("link"), real_path_of("home"));
}

TEST(a_pwd_that_the_caller_sets_or_removes_is_the_callers_and_none_is_invented)
{
    begin_in("home");
    pier_spawn_opts opts = {.directory = "..", .environment = WORDS("PWD=chosen")};
    assert_string_equal(value_in_child("PWD", opts), "chosen");
    opts.environment = WORDS("PWD");
    assert_null(value_in_child("PWD", opts));
    opts.environment = NULL;
    opts.flags = PIER_SPAWN_CLEAR_ENVIRONMENT;
    assert_null(value_in_child("PWD", opts));
    os_set_variable("PWD", NULL);
    assert_null(value_in_child("PWD", (pier_spawn_opts){.directory = ".."}));
}

TEST(a_child_starts_in_a_directory_that_has_been_deleted_and_has_no_pwd)
{
    begin_in("home");
    SKIP_UNLESS(os_remove_directory(path_of("home")), "a working directory cannot be deleted here");
    assert_null(value_in_child("PWD", (pier_spawn_opts){0}));
    expect_pwd(path_of(""), real_path_of(""));
}

TEST(a_plain_user_starts_children_below_a_directory_that_is_closed_to_it)
{
    SKIP_UNLESS(os_files().keeps_permissions, "Windows lets everyone pass through directories");
    make_directory("closed");
    begin_in("closed/home");
    make_directory("closed/home/below");
    for (const char *const *each = WORDS("tool", "closed/home/tool"); *each; each++)
        await_ok(pier_fs_copy(loop, child_program, path_of(*each), 0, RECORD));
    set_mode("closed", 0);
    bool obeys = os_obey_permissions(path_of(""));
    pier_status here = try_spawn(WORDS("./tool", "exit", "0"), NULL);
    pier_status below =
        try_spawn(WORDS(path_of("tool"), "exit", "0"), SPAWN_OPTS(.directory = "below"));
    os_restore_files();
    set_mode("closed", 0700);
    SKIP_UNLESS(obeys, "this user is bound by no permissions");
    assert_status(here, PIER_OK);
    assert_status(below, PIER_OK);
}

TEST(a_child_gets_the_value_that_its_parent_sees_of_a_variable_that_is_there_twice)
{
    SKIP_UNLESS(os_prepend_to_environment("TWIN"), "Windows keeps its environment in order");
    os_prepend_to_environment("TWIN=hidden");
    os_prepend_to_environment("TWIN=seen");
    os_prepend_to_environment("TWIN");
    os_prepend_to_environment("");
    assert_string_equal(getenv("TWIN"), "seen");
    const char *value = value_in_child("TWIN", (pier_spawn_opts){0});
    assert_non_null(value);
    assert_string_equal(value, "seen");
    assert_null(value_in_child("TWIN", (pier_spawn_opts){.environment = WORDS("TWIN")}));
}

int main(int count, char **arguments)
{
    (void)count;
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        PROCESS_STATE_CASE(pwd_names_the_childs_directory_however_that_is_written),
        PROCESS_STATE_CASE(a_pwd_that_is_false_in_the_parent_is_corrected),
        PROCESS_STATE_CASE(a_true_pwd_keeps_its_links_and_one_that_is_made_has_none),
        PROCESS_STATE_CASE(
            a_pwd_that_the_caller_sets_or_removes_is_the_callers_and_none_is_invented),
        PROCESS_STATE_CASE(a_child_starts_in_a_directory_that_has_been_deleted_and_has_no_pwd),
        PROCESS_STATE_CASE(a_plain_user_starts_children_below_a_directory_that_is_closed_to_it),
        PROCESS_STATE_CASE(
            a_child_gets_the_value_that_its_parent_sees_of_a_variable_that_is_there_twice),
    };
    return cmocka_run_group_tests_name("child_directory", tests, warm_up_children, NULL);
}
