/* Linux files that report a wrong size, that are not seekable, or that make an open block. */
#include "files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static pier_op start_load(const char *path, size_t limit)
{
    return pier_file_load(loop, path, limit, NULL, RECORD);
}

/* Returns false if there is no such file to read. */
static bool compare_with_plain_reads(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char *text = scratch(MIB);
    size_t size = 0;
    for (ssize_t got; (got = read(fd, text + size, MIB - 1 - size)) > 0;)
        size += (size_t)got;
    close(fd);
    assert_string_equal(await_ok(start_load(path, SIZE_MAX))->data, text);
    assert_string_equal(await_ok(start_load(path, size))->data, text);
    await_status(start_load(path, size - 1), PIER_TOO_LARGE);
    return true;
}

TEST(files_of_proc_and_sys_are_loaded_whole_whatever_size_they_state)
{
    const char *const paths[] = {"/proc/sys/kernel/pid_max",
                                 "/proc/sys/net/ipv4/tcp_rmem",
                                 "/proc/sys/kernel/random/boot_id",
                                 "/proc/sys/net/core/flow_limit_cpu_bitmap",
                                 "/proc/filesystems",
                                 "/proc/self/cmdline",
                                 "/sys/devices/system/cpu/possible",
                                 "/sys/devices/system/cpu/cpu0/topology/core_siblings_list"};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        count += compare_with_plain_reads(paths[i]);
    SKIP_UNLESS(count > 0, "neither /proc nor /sys is mounted");
    assert_in_range(stats().buffer_bytes, 0, 128 * KIB); /* the fixture keeps every result */
}

TEST(an_endless_device_and_a_huge_hole_are_refused)
{
    await_status(start_load("/dev/zero", MIB), PIER_TOO_LARGE);
    await_status(start_load("/dev/urandom", 0), PIER_TOO_LARGE);
    assert_true(os_make_empty(path_of("hole")));
    assert_int_equal(truncate(path_of("hole"), (off_t)(64 * GIB)), 0);
    size_t before = allocations();
    await_status(start_load(path_of("hole"), (size_t)(3 * GIB)), PIER_TOO_LARGE);
    assert_in_range(allocations() - before, 0, 4);
}

TEST(an_inherited_pipe_is_loaded_by_its_number_and_stays_blocking)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const char *path = numbered("/dev/fd/", (size_t)ends[0]);
    assert_int_equal(write(ends[1], "A=1", 3), 3);
    close(ends[1]);
    assert_string_equal(await_ok(start_load(path, 3))->data, "A=1");
    assert_string_equal(await_ok(start_load(path, 3))->data, "");
    assert_false(fcntl(ends[0], F_GETFL) & O_NONBLOCK);
    close(ends[0]);
}

TEST(a_terminal_is_loaded_up_to_its_end_of_file_key)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    SKIP_UNLESS(master >= 0, "this system has no pseudo-terminals");
    assert_true(grantpt(master) == 0 && unlockpt(master) == 0);
    const char *path = text_of(ptsname(master), "");
    int kept_open = open(path, O_RDWR | O_NOCTTY);
    await_status(pier_timeout(loop, start_load(path, 100), 20 * MS), PIER_TIMED_OUT);
    pier_op load = start_load(path, 100);
    assert_int_equal(write(master, "one\ntwo\n\4", 9), 9);
    assert_string_equal(await_ok(load)->data, "one\ntwo\n");
    close(kept_open);
    close(master);
}

TEST(an_open_waits_until_a_lease_is_given_up_or_it_is_cancelled)
{
    make_text("file", "leased");
    int holder = open(path_of("file"), O_RDWR);
    /* The holder of a lease is notified by a signal. SIGURG is ignored by default. */
    bool has_lease =
        fcntl(holder, F_SETSIG, SIGURG) == 0 && fcntl(holder, F_SETLEASE, F_WRLCK) == 0;
    if (!has_lease)
        close(holder);
    SKIP_UNLESS(has_lease, "this file system has no leases");
    pier_op load = start_load(path_of("file"), 100);
    await_status(pier_timeout(loop, start_load(path_of("file"), 100), 30 * MS), PIER_TIMED_OUT);
    assert_null(outcome_of(load));
    close(holder);
    assert_string_equal(await_ok(load)->data, "leased");
}

TEST(parents_can_be_entered_and_written_to_whatever_the_umask)
{
    const char *path = path_of("a/b/c");
    mode_t usual = umask(0277);
    const pier_result *made = await(pier_fs_mkdir(loop, path, 0, PIER_FS_PARENTS, RECORD));
    umask(usual);
    assert_status(made->status, PIER_OK);
    assert_int_equal(stat_of("a")->mode, 0700);
    assert_int_equal(stat_of("a/b")->mode, 0700);
    assert_int_equal(stat_of("a/b/c")->mode, 0500);
}

TEST(an_append_to_a_slow_terminal_waits_for_room_and_can_be_cancelled)
{
    enum { SIZE = 200000 };
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    assert_true(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    pier_file *file =
        await_ok(pier_file_open(loop, ptsname(master), PIER_FILE_APPEND, NULL, RECORD))->file;
    const char *text = memset(scratch(SIZE), 'x', SIZE);
    pier_op append = pier_file_append(file, text, SIZE, RECORD);
    run_for(30 * MS);
    assert_null(outcome_of(append));
    pier_stream *screen;
    assert_status(pier_adopt_stream(loop, master, &screen), PIER_OK);
    for (uint64_t shown = 0; shown < SIZE;)
        shown += await_ok(pier_recv(screen, RECORD))->bytes;
    assert_int_equal(await_ok(append)->bytes, SIZE);
    await_status(pier_timeout(loop, pier_file_append(file, text, SIZE, RECORD), 30 * MS),
                 PIER_TIMED_OUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(files_of_proc_and_sys_are_loaded_whole_whatever_size_they_state),
        CASE(an_endless_device_and_a_huge_hole_are_refused),
        CASE(an_inherited_pipe_is_loaded_by_its_number_and_stays_blocking),
        CASE(a_terminal_is_loaded_up_to_its_end_of_file_key),
        CASE(an_open_waits_until_a_lease_is_given_up_or_it_is_cancelled),
        CASE(parents_can_be_entered_and_written_to_whatever_the_umask),
        CASE(an_append_to_a_slow_terminal_waits_for_room_and_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
