/* Scenarios of files, the file system, directories and watches. */
#include "attributes.h"
#include "steps.h"

static void expect_payload_in(const char *name, size_t size)
{
    const pier_file_opts *beneath = PIER_OPTS(pier_file_opts, .beneath = scenario_path(""));
    const pier_result *loaded = DO(pier_file_load(loop, name, SIZE_MAX, beneath, RECORD));
    assert_int_equal(loaded->bytes, size);
    assert_pattern(loaded->data, size, 0);
}

static size_t count_names(void)
{
    pier_dir *dir = DO(pier_dir_open(loop, scenario_path(""), RECORD))->dir;
    size_t count = FINISH(START(pier_dir_read(dir, RECORD)))->count;
    FINISH_FOR(PIER_END, START(pier_dir_read(dir, RECORD)));
    CLOSE(pier_dir_close, dir);
    return count;
}

static void a_file_is_written_and_read(void)
{
    const uint32_t flags = PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_CREATE;
    pier_file *file = DO(pier_file_open(loop, scenario_path("file"), flags, NULL, RECORD))->file;
    const pier_bytes pieces[] = {{payload(), 1000}, {payload() + 1000, 3000}};
    DO(pier_file_writev(file, pieces, 2, 0, RECORD));
    DO(pier_file_truncate(file, 3000, RECORD));
    DO(pier_file_sync_data(file, RECORD));
    DO(pier_file_chmod(file, 0600, RECORD));
    assert_int_equal(DO(pier_file_stat(file, RECORD))->stat->size, 3000);
    void *room = scratch(4000);
    assert_int_equal(DO(pier_file_read(file, room, 4000, 0, RECORD))->bytes, 3000);
    assert_pattern(room, 3000, 0);
    CLOSE(pier_file_close, file);

    file = DO(pier_file_open(loop, scenario_path("file"), PIER_FILE_APPEND, NULL, RECORD))->file;
    DO(pier_file_append(file, payload() + 3000, 1000, RECORD));
    CLOSE(pier_file_close, file);
    expect_payload_in("file", 4000);
}

static void create_one_file(void)
{
    create_payload_file("file");
}

static pier_op copy_with(uint32_t flags)
{
    return pier_fs_copy(loop, scenario_path("file"), scenario_path("copy"), flags, RECORD);
}

/* A copy or a replacement that fails leaves no temporary file behind. */
static void a_file_is_copied_and_replaced(void)
{
    /* Where an exclusive rename takes two calls, a persistent fault can leave the target's name
     * taken. */
    if (!try_step(copy_with(PIER_FS_EXCLUSIVE), PIER_OK, HERE))
        retry_step(copy_with(is_shortage() ? 0 : PIER_FS_EXCLUSIVE), PIER_OK, HERE);
    DO(pier_fs_chmod(loop, scenario_path("file"), 04640, RECORD));
    DO(pier_fs_replace(loop, scenario_path("file"), payload(), 100, 0, RECORD));
    disarm();
    assert_true(DO(pier_fs_stat(loop, scenario_path("file"), RECORD))->stat->mode == 0640 ||
                !os_files().keeps_permissions);
    expect_payload_in("copy", PAYLOAD_SIZE);
    expect_payload_in("file", 100);
    assert_true(count_names() == 2 || is_shortage());
}

static void create_shared_file(void)
{
    create_payload_file("file");
    create_payload_file("shared");
    os_set_acl(scenario_path("shared"), "u::6 u:4003:6 g::0 m::6 o::0");
    os_set_attribute(scenario_path("shared"), "user.label", "x", 1);
    os_set_default_acl(scenario_path(""), "u::7 g::7 g:4002:7 m::7 o::7");
}

/* A failure to read the attributes must not be mistaken for a file that has none. */
static void a_copy_keeps_the_attributes_of_its_target(void)
{
    const char *before = os_metadata_of(scenario_path("shared"));
    DO(pier_fs_copy(loop, scenario_path("file"), scenario_path("shared"), 0, RECORD));
    disarm();
    if (before)
        assert_string_equal(os_metadata_of(scenario_path("shared")), before);
    expect_payload_in("shared", PAYLOAD_SIZE);
}

static void temporary_names_are_made(void)
{
    pier_file *file = DO(pier_fs_temp_file(loop, scenario_path(""), "file", RECORD))->file;
    DO(pier_file_lock(file, PIER_LOCK_SHARED, RECORD)); /* it must first find the file's id */
    CLOSE(pier_file_close, file);
    DO(pier_fs_temp_dir(loop, scenario_path(""), "directory", RECORD));
    assert_true(count_names() == 2 || is_shortage());
}

static void a_name_is_examined_and_changed(void)
{
    assert_int_equal(DO(pier_fs_stat(loop, scenario_path("file"), RECORD))->stat->size,
                     PAYLOAD_SIZE);
    DO(pier_fs_access(loop, scenario_path("file"), PIER_MAY_READ, RECORD));
    DO(pier_fs_real_path(loop, scenario_path("file"), RECORD));
    assert_true(DO(pier_fs_volume(loop, scenario_path("file"), RECORD))->volume->total > 0);
    DO(pier_fs_chmod(loop, scenario_path("file"), 0600, RECORD));
    DO(pier_fs_set_times(loop, scenario_path("file"), PIER_KEEP_TIME, PIER_SECOND, 0, RECORD));
    DO(pier_fs_link(loop, scenario_path("file"), scenario_path("other"), RECORD));
    DO(pier_fs_rename(loop, scenario_path("other"), scenario_path("third"), 0, RECORD));
    DO(pier_fs_unlink(loop, scenario_path("file"), RECORD));
    if (os_files().keeps_permissions) {
        DO(pier_fs_chown(loop, scenario_path("third"), PIER_KEEP_ID, PIER_KEEP_ID, 0, RECORD));
        DO(pier_fs_symlink(loop, "third", scenario_path("link"), RECORD));
        assert_string_equal(DO(pier_fs_read_link(loop, scenario_path("link"), RECORD))->text,
                            "third");
    }
}

static void a_tree_is_made_and_removed(void)
{
    DO(pier_fs_mkdir(loop, scenario_path("top/middle/bottom"), 0, PIER_FS_PARENTS, RECORD));
    DO(pier_fs_mkdir(loop, scenario_path("top/middle"), 0, PIER_FS_PARENTS, RECORD));
    create_payload_file("top/middle/file");
    DO_FOR(PIER_NOT_DIRECTORY, pier_fs_rename(loop, scenario_path("top/middle/bottom"),
                                              scenario_path("top/middle/file"), 0, RECORD));
    DO(pier_fs_remove_tree(loop, scenario_path("top"), RECORD));
    DO_FOR(PIER_NOT_FOUND, pier_fs_lstat(loop, scenario_path("top"), RECORD));
}

static pier_file *open_for_lock(void)
{
    return DO(pier_file_open(loop, scenario_path("file"), PIER_FILE_READ, NULL, RECORD))->file;
}

/* A lock that fails is not held, and an unlock that fails leaves the lock held. */
static void a_lock_is_passed_between_handles(void)
{
    pier_file *one = open_for_lock(), *other = open_for_lock();
    DO(pier_file_lock(one, PIER_LOCK_EXCLUSIVE, RECORD));
    DO_FOR(PIER_TIMED_OUT, pier_timeout(loop, pier_file_lock(other, PIER_LOCK_SHARED, RECORD), 0));
    pier_op wait = START(pier_file_lock(other, PIER_LOCK_SHARED, RECORD));
    DO(pier_file_unlock(one, RECORD));
    if (!try_step(wait, PIER_OK, HERE))
        DO(pier_file_lock(other, PIER_LOCK_SHARED, RECORD));
    CLOSE(pier_file_close, other);
    DO(pier_timeout(loop, pier_file_lock(one, PIER_LOCK_EXCLUSIVE, RECORD), 0));
    CLOSE(pier_file_close, one);
}

static void a_reader_syncs_and_changes_a_file(void)
{
    const uint32_t flags = PIER_FILE_READ | PIER_FILE_METADATA;
    pier_file *file = DO(pier_file_open(loop, scenario_path("file"), flags, NULL, RECORD))->file;
    DO(pier_file_sync(file, RECORD));
    DO(pier_file_set_times(file, PIER_KEEP_TIME, PIER_SECOND, RECORD));
    CLOSE(pier_file_close, file);
}

static void names_are_changed_beneath_a_directory(void)
{
    pier_dir *dir = DO(pier_dir_open(loop, scenario_path(""), RECORD))->dir;
    const pier_file_opts *beneath = PIER_OPTS(pier_file_opts, .dir = dir);
    DO(pier_dir_mkdir(dir, "inner", 0, RECORD));
    DO(pier_dir_rename(dir, "file", "inner/file", 0, RECORD));
    assert_int_equal(DO(pier_dir_stat(dir, "inner/file", RECORD))->stat->size, PAYLOAD_SIZE);
    pier_file *file =
        DO(pier_file_open(loop, "inner/file", PIER_FILE_WRITE | PIER_FILE_SYNC, beneath, RECORD))
            ->file;
    DO(pier_file_write(file, "x", 1, 0, RECORD));
    CLOSE(pier_file_close, file);
    pier_dir *inner = DO(pier_dir_open_dir(dir, "inner/", RECORD))->dir;
    DO(pier_dir_unlink(inner, "file", RECORD));
    DO(pier_dir_chmod(inner, 0700, RECORD));
    DO(pier_dir_set_times(inner, PIER_KEEP_TIME, PIER_SECOND, RECORD));
    if (os_files().keeps_permissions)
        DO(pier_dir_chown(inner, PIER_KEEP_ID, PIER_KEEP_ID, RECORD));
    DO(pier_dir_sync(inner, RECORD));
    CLOSE(pier_dir_close, inner);
    DO(pier_dir_rmdir(dir, "inner", RECORD));
    CLOSE(pier_dir_close, dir);
}

static pier_status status_of_clone;

static void find_status_of_clone(void)
{
    make_text("probe", "x");
    status_of_clone =
        await(pier_fs_copy(loop, path_of("probe"), path_of("clone"), PIER_FS_CLONE, RECORD))
            ->status;
    assert_true(status_of_clone == PIER_OK || status_of_clone == PIER_UNSUPPORTED);
}

static pier_op make_junction(const char *name)
{
    return pier_fs_symlink_with(loop, "target", scenario_path(name), PIER_FS_JUNCTION, RECORD);
}

static void a_clone_and_a_junction_are_made(void)
{
    DO_FOR(status_of_clone, copy_with(PIER_FS_CLONE));
    /* A junction begins as an empty directory, which a persistent fault can leave behind. */
    const pier_status expected = os_is_wine() ? PIER_UNSUPPORTED : PIER_OK;
    if (!try_step(make_junction("link"), expected, HERE))
        retry_step(make_junction(is_shortage() ? "other" : "link"), expected, HERE);
}

/* The watch ends if the tree exceeds the OS's limit on watches. */
static const pier_result *read_changes(pier_watch *watch)
{
    pier_op read = START(pier_watch_read(watch, RECORD));
    if (await(read)->status == PIER_LIMIT)
        FINISH(read);
    return try_step(read, PIER_OK, HERE) ? latest_result() : DO(pier_watch_read(watch, RECORD));
}

/* Reads until the change is reported, or a loss of changes is. */
static void expect_change(pier_watch *watch, const char *path)
{
    for (;;) {
        const pier_result *report = read_changes(watch);
        for (size_t i = 0; i < report->count; i++) {
            if (report->changes[i].kind == PIER_CHANGE_LOST ||
                !strcmp(report->changes[i].path, path))
                return;
        }
    }
}

static void watch_a_tree(uint32_t flags)
{
    const pier_watch_opts *opts =
        PIER_OPTS(pier_watch_opts, .flags = PIER_WATCH_RECURSIVE | flags, .interval = MS);
    pier_watch *watch = DO(pier_watch_open(loop, scenario_path(""), opts, RECORD))->watch;
    assert_true(os_make_directory(scenario_path("new")));
    expect_change(watch, "new");
    create_payload_file("new/file");
    if (!(flags & PIER_WATCH_NOTIFY) || os_files().notifies_of_all)
        expect_change(watch, "new/file");
    CLOSE(pier_watch_close, watch);
}

static void create_a_directory(void)
{
    assert_true(os_make_directory(scenario_path("old")));
}

static void need_notification(void)
{
    SKIP_UNLESS(os_files().notifies, "this build only scans");
}

static void a_tree_is_watched_by_notification(void)
{
    watch_a_tree(PIER_WATCH_NOTIFY);
}

static void a_tree_is_watched_by_scanning(void)
{
    watch_a_tree(PIER_WATCH_SCAN);
}

const scenario file_scenarios[] = {
    SCENARIO(a_file_is_written_and_read, NULL),
    SCENARIO(a_file_is_copied_and_replaced, NULL, create_one_file),
    SCENARIO(a_copy_keeps_the_attributes_of_its_target, NULL, create_shared_file),
    SCENARIO(temporary_names_are_made, NULL),
    SCENARIO(a_name_is_examined_and_changed, NULL, create_one_file),
    SCENARIO(a_tree_is_made_and_removed, NULL),
    SCENARIO(a_lock_is_passed_between_handles, NULL, create_one_file),
    SCENARIO(a_reader_syncs_and_changes_a_file, NULL, create_one_file),
    SCENARIO(names_are_changed_beneath_a_directory, NULL, create_one_file),
    SCENARIO(a_clone_and_a_junction_are_made, find_status_of_clone, create_one_file),
    SCENARIO(a_tree_is_watched_by_notification, need_notification, create_a_directory),
    SCENARIO(a_tree_is_watched_by_scanning, NULL, create_a_directory),
    {0},
};
