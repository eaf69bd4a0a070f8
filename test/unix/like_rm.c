/* Compares pier_fs_remove_tree() with `rm -rf`, on identical trees that are generated from a
 * seed. */
#include "files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SEEDS = 60, NOBODY = 65534, OTHER_USER = 65533 };

/* NOLINTBEGIN(misc-no-recursion): the trees are three directories deep */

static void make_contents(int directory, uint64_t *seed, uint32_t depth);

static void make_node(int directory, const char *name, uint64_t *seed, uint32_t depth)
{
    static const mode_t modes[] = {0755, 0777, 0700, 01777, 0555, 0333, 0666, 0444, 0111, 0};
    static const mode_t types[] = {S_IFREG, S_IFREG, S_IFIFO, S_IFSOCK};
    static const char *const targets[] = {"missing", "..", "0"};
    static const uid_t owners[] = {NOBODY, NOBODY, NOBODY, NOBODY, OTHER_USER, 0};
    uint32_t kind = random_below(seed, 8);
    bool is_link = kind == 0;
    if (is_link) {
        assert_int_equal(symlinkat(targets[random_below(seed, 3)], directory, name), 0);
    } else if (depth == 0 || (depth < 3 && kind < 4)) {
        assert_int_equal(mkdirat(directory, name, 0700), 0);
        int inner = openat(directory, name, O_RDONLY | O_DIRECTORY);
        make_contents(inner, seed, depth + 1);
        close(inner);
    } else {
        assert_int_equal(mknodat(directory, name, types[kind % 4] | 0600, 0), 0);
    }
    uid_t owner = owners[random_below(seed, COUNT_OF(owners))];
    mode_t mode = modes[random_below(seed, random_below(seed, 2) ? 2 : COUNT_OF(modes))];
    if (os_is_privileged())
        assert_int_equal(fchownat(directory, name, owner, owner, AT_SYMLINK_NOFOLLOW), 0);
    if (!is_link)
        assert_int_equal(fchmodat(directory, name, mode, 0), 0);
}

static void make_contents(int directory, uint64_t *seed, uint32_t depth)
{
    for (uint32_t i = random_below(seed, 7); i > 0; i--)
        make_node(directory, numbered("", i - 1), seed, depth);
}

/* Returns the remaining paths, in order. It makes each directory accessible, to look inside. */
static const char *survivors(const char *top, const char *below)
{
    const char *path = text_of(top, below);
    struct stat info;
    if (lstat(path, &info) != 0)
        return "";
    const char *all = text_of(below, ";");
    if (!S_ISDIR(info.st_mode))
        return all;
    assert_int_equal(chmod(path, 0700), 0);
    for (size_t i = 0; i < 7; i++)
        all = text_of(all, survivors(top, text_of(below, numbered("/", i))));
    return all;
}

/* NOLINTEND(misc-no-recursion) */

static bool run_rm(const char *path)
{
    pid_t child = fork();
    if (child == 0) {
        close(STDERR_FILENO);
        if (setreuid(geteuid(), geteuid()) == 0)
            execlp("rm", "rm", "-rf", "--", path, (char *)NULL);
        _exit(127);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) <= 1);
    return status == 0;
}

/* Returns whether the tree was removed. */
static bool compare(uint64_t seed, bool as_plain_user)
{
    const char *ours = path_of(numbered("pier", (size_t)seed));
    const char *theirs = path_of(numbered("rm", (size_t)seed));
    make_node(AT_FDCWD, ours, &(uint64_t){seed}, 0);
    make_node(AT_FDCWD, theirs, &(uint64_t){seed}, 0);
    assert_true(!as_plain_user || os_obey_permissions(path_of("")));
    pier_status status = await(pier_fs_remove_tree(loop, ours, RECORD))->status;
    bool has_removed = run_rm(theirs);
    os_restore_files();

    const char *label = numbered("seed ", (size_t)seed);
    assert_string_equal(text_of(label, survivors(ours, "")), text_of(label, survivors(theirs, "")));
    assert_status(status, has_removed ? PIER_OK : PIER_DENIED);
    return has_removed;
}

TEST(a_plain_user_removes_what_rm_removes)
{
    size_t removed = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        removed += compare(seed, true);
    assert_in_range(removed, SEEDS / 8, SEEDS - SEEDS / 8);
}

TEST(root_removes_what_rm_removes)
{
    SKIP_UNLESS(os_is_privileged(), "the tests are not run by root");
    for (uint64_t seed = 1; seed <= SEEDS / 4; seed++)
        compare(seed, false);
}

/* Its path is far longer than PATH_MAX, and each level has names on either side of the next. */
static void make_deep_tree(size_t depth)
{
    const char *name = memset(scratch(101), 'd', 100);
    make_directory("tree");
    int at = open(path_of("tree"), O_RDONLY | O_DIRECTORY);
    for (size_t i = 0; i < depth; i++) {
        assert_int_equal(mkdirat(at, numbered("before", i), 0700), 0);
        assert_int_equal(mkdirat(at, name, 0700), 0);
        assert_int_equal(mknodat(at, numbered("after", i), S_IFREG | 0600, 0), 0);
        int inner = openat(at, name, O_RDONLY | O_DIRECTORY);
        close(at);
        at = inner;
    }
    close(at);
}

/* Returns the limit that was in force. */
static struct rlimit leave_descriptors(size_t count)
{
    struct rlimit old;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &old), 0);
    int end = 0;
    for (; count > 0; end++)
        count -= fcntl(end, F_GETFD) < 0;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)end, old.rlim_max}), 0);
    return old;
}

TEST(three_descriptors_are_enough_to_scan_and_to_remove_a_tree_of_any_depth)
{
    const pier_watch_opts *scanning =
        PIER_OPTS(pier_watch_opts, .flags = PIER_WATCH_RECURSIVE | PIER_WATCH_SCAN);
    make_deep_tree(100);
    struct rlimit old = leave_descriptors(3);
    pier_status scanned = await(pier_watch_open(loop, path_of("tree"), scanning, RECORD))->status;
    pier_status removed = await(pier_fs_remove_tree(loop, path_of("tree"), RECORD))->status;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &old), 0);
    assert_status(scanned, PIER_OK);
    assert_status(removed, PIER_OK);
    assert_string_equal(names_in(""), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(a_plain_user_removes_what_rm_removes),
        FILES_CASE(root_removes_what_rm_removes),
        FILES_CASE(three_descriptors_are_enough_to_scan_and_to_remove_a_tree_of_any_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
