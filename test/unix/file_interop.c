/* What pier's files look like to Linux's own calls and to other programs. */
#include "children.h"
#include "files.h"
#include "forking.h"

#include <pier/native.h>

#include <dirent.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

static pier_op try_lock(pier_file *file, uint32_t mode)
{
    return pier_timeout(loop, pier_file_lock(file, mode, RECORD), 0);
}

static void expect_exit_of_flock(const char *mode, int64_t code)
{
    expect_exit(start_child(WORDS("flock", "-n", mode, path_of("file"), "true"), NULL).process,
                code, 0);
}

TEST(locks_work_with_those_of_the_program_flock)
{
    SKIP_UNLESS(access("/usr/bin/flock", X_OK) == 0, "flock(1) is not installed");
    pier_file *file = open_file("file", PIER_FILE_READ | PIER_FILE_CREATE);
    await_ok(try_lock(file, PIER_LOCK_SHARED));
    expect_exit_of_flock("-s", 0);
    expect_exit_of_flock("-x", 1);
    await_ok(pier_file_unlock(file, RECORD));

    child holder = start_child(WORDS("flock", path_of("file"), "cat"),
                               SPAWN_OPTS(.input = PIPED, .output = PIPED));
    send_text(holder.input, "locked");
    expect_text(holder.output, "locked");
    await_status(try_lock(file, PIER_LOCK_SHARED), PIER_TIMED_OUT);
    pier_op wait = pier_file_lock(file, PIER_LOCK_SHARED, RECORD);
    close_stream(holder.input);
    await_ok(wait);
    expect_exit(holder.process, 0, 0);
}

/* A child that is being spawned has such a copy until it calls exec. */
TEST(a_close_releases_the_lock_although_the_descriptor_has_a_copy)
{
    pier_file *file = open_file("file", PIER_FILE_READ | PIER_FILE_CREATE);
    await_ok(try_lock(file, PIER_LOCK_EXCLUSIVE));
    int copy = dup((int)pier_file_native(file));
    close_file(file);
    await_ok(try_lock(open_file("file", PIER_FILE_READ), PIER_LOCK_EXCLUSIVE));
    assert_int_equal(close(copy), 0);
}

static void give_up_inherited_lock(void *file)
{
    assert_status(pier_file_unlock(file, NULL, NULL), PIER_FORKED);
    assert_status(pier_file_close(file, NULL, NULL), PIER_FORKED);
    pier_loop_free(loop);
}

TEST(the_child_of_a_fork_cannot_release_the_lock_of_its_parent)
{
    pier_file *file = open_file("file", PIER_FILE_READ | PIER_FILE_CREATE);
    await_ok(try_lock(file, PIER_LOCK_EXCLUSIVE));
    in_child(give_up_inherited_lock, file);
    await_status(try_lock(open_file("file", PIER_FILE_READ), PIER_LOCK_SHARED), PIER_TIMED_OUT);
}

static int sync_flags_of(uint32_t flags)
{
    pier_file *file = open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE | flags);
    return fcntl((int)pier_file_native(file), F_GETFL) & O_SYNC;
}

TEST(the_flags_for_synchronous_writes_reach_the_kernel)
{
    assert_int_equal(sync_flags_of(0), 0);
    assert_int_equal(sync_flags_of(PIER_FILE_SYNC), O_SYNC);
    assert_int_equal(sync_flags_of(PIER_FILE_SYNC_DATA), O_DSYNC);
}

TEST(an_adopted_file_cannot_have_the_flags_that_only_an_open_applies)
{
    make_text("file", "x");
    int fd = open(path_of("file"), O_WRONLY | O_CLOEXEC);
    pier_file *file;
    assert_status(pier_adopt_file(loop, fd, PIER_FILE_WRITE | PIER_FILE_SYNC, &file),
                  PIER_UNSUPPORTED);
    assert_int_equal(close(fd), 0);
}

static void expect_stat_of_kernel(const char *path, uint32_t device_type)
{
    struct stat info;
    assert_int_equal(lstat(path, &info), 0);
    const pier_stat *got = await_ok(pier_fs_lstat(loop, path, RECORD))->stat;
    assert_int_equal(got->allocated, info.st_blocks * 512);
    assert_int_equal(got->block_size, info.st_blksize);
    assert_int_equal(got->device_number, info.st_rdev);
    assert_int_equal(got->device_type, device_type);
    assert_int_equal(got->type == PIER_TYPE_DEVICE, device_type != 0);
}

TEST(a_stat_and_a_volume_have_the_values_of_the_kernel)
{
    make_file("file", patterned(10000), 10000);
    await_ok(pier_file_sync(open_file("file", PIER_FILE_WRITE), RECORD));
    expect_stat_of_kernel(path_of("file"), 0);
    expect_stat_of_kernel("/dev/null", PIER_DEVICE_CHARACTER);
    struct statfs info;
    assert_int_equal(statfs("/dev", &info), 0);
    const pier_volume *volume = await_ok(pier_fs_volume(loop, "/dev", RECORD))->volume;
    assert_int_equal(volume->os_type, (uint32_t)info.f_type);
    assert_int_equal(volume->block_size, info.f_frsize);
    assert_int_equal(volume->files, info.f_files);
    assert_int_equal(volume->free_files > 0, info.f_ffree > 0);
}

TEST(a_block_device_is_told_from_a_character_device)
{
    const char *path = "";
    DIR *devices = opendir("/dev");
    assert_non_null(devices);
    for (const struct dirent *entry; !*path && (entry = readdir(devices));)
        path = entry->d_type == DT_BLK ? text_of("/dev/", entry->d_name) : "";
    closedir(devices);
    SKIP_UNLESS(*path, "no block device is visible");
    expect_stat_of_kernel(path, PIER_DEVICE_BLOCK);
}

TEST(a_stat_has_the_flags_that_chattr_sets)
{
    SKIP_UNLESS(!TEST_PORTABLE, "only statx() reports the flags");
    int fd = (int)pier_file_native(open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE));
    int flags = 0;
    assert_false(stat_of("file")->os_flags & FS_NODUMP_FL);
    SKIP_UNLESS(ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0 &&
                    ioctl(fd, FS_IOC_SETFLAGS, &(int){flags | FS_NODUMP_FL}) == 0,
                "this file system has no flags");
    assert_true(stat_of("file")->os_flags & FS_NODUMP_FL); /* STATX_ATTR_NODUMP has this value */
}

TEST(a_path_beneath_a_handle_needs_only_the_right_to_search_its_directories)
{
    SKIP_UNLESS(!TEST_PORTABLE, "only O_PATH opens a directory that cannot be read");
    SKIP_UNLESS(os_obey_permissions(path_of("")), "permissions do not apply to this process");
    make_directory("hidden");
    make_text("hidden/file", "x");
    set_mode("hidden", 0300);
    pier_op renamed = pier_dir_rename(open_dir(""), "hidden/file", "hidden/new", 0, RECORD);
    await(renamed);
    set_mode("hidden", 0700);
    await_ok(renamed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(locks_work_with_those_of_the_program_flock),
        FILES_CASE(a_close_releases_the_lock_although_the_descriptor_has_a_copy),
        FILES_CASE(the_child_of_a_fork_cannot_release_the_lock_of_its_parent),
        FILES_CASE(the_flags_for_synchronous_writes_reach_the_kernel),
        FILES_CASE(an_adopted_file_cannot_have_the_flags_that_only_an_open_applies),
        FILES_CASE(a_stat_and_a_volume_have_the_values_of_the_kernel),
        FILES_CASE(a_block_device_is_told_from_a_character_device),
        FILES_CASE(a_stat_has_the_flags_that_chattr_sets),
        FILES_CASE(a_path_beneath_a_handle_needs_only_the_right_to_search_its_directories),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
