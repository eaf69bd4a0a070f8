/* PIER_SPAWN_USER on Linux. With an argument, this program acts as a parent with limited
 * privileges, and prints the status of its spawn. */
#include "children.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { USER = 61234, GROUP = 62345, OTHER_GROUP = 63456 };

#define AS_USER .flags = PIER_SPAWN_USER, .user = USER, .group = GROUP
#define NEEDS_ROOT() SKIP_UNLESS(geteuid() == 0, "only root can change the user")
#define SHOW_IDS WORDS("grep", "-E", "^(Uid|Gid|Groups|Cap(Inh|Prm|Eff|Amb)):", "/proc/self/status")

static const char unprivileged[] = "Uid:\t61234\t61234\t61234\t61234\n"
                                   "Gid:\t62345\t62345\t62345\t62345\n"
                                   "Groups:\t \n"
                                   "CapInh:\t0000000000000000\n"
                                   "CapPrm:\t0000000000000000\n"
                                   "CapEff:\t0000000000000000\n"
                                   "CapAmb:\t0000000000000000\n";

static bool change_capabilities(uint32_t dropped, uint32_t inheritable)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    sets[0].effective &= ~dropped;
    sets[0].inheritable = inheritable;
    return syscall(SYS_capset, &header, sets) == 0;
}

static bool become(uid_t user, size_t other_groups)
{
    return setgroups(other_groups, &(gid_t){OTHER_GROUP}) == 0 && setgid(GROUP) == 0 &&
           setuid(user) == 0;
}

static bool limit_self(const char *how)
{
    if (strcmp(how, "without-setuid") == 0)
        return change_capabilities(1U << CAP_SETUID, 0);
    if (strcmp(how, "without-setgid") == 0)
        return setgroups(0, NULL) == 0 && change_capabilities(1U << CAP_SETGID, 0);
    if (strcmp(how, "with-ambient-capability") == 0)
        return prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) == 0 &&
               change_capabilities(0, 1U << CAP_SETUID) &&
               prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SETUID, 0, 0) == 0;
    return become(USER, strcmp(how, "as-the-user-with-a-group") == 0);
}

static void on_done(void *user, const pier_result *result)
{
    if (result->pipes)
        pier_process_wait(result->process, on_done, user);
    else if (result->status != PIER_OK)
        fputs(pier_status_name(result->status), stdout);
}

/* This ends with _exit(), because a leak checker cannot inspect a process that changed its user. */
static _Noreturn void act_as_parent(const char *how)
{
    pier_loop *own;
    if (!limit_self(how) || pier_loop_new(NULL, &own) != PIER_OK)
        _exit(1);
    pier_spawn(own, SHOW_IDS, SPAWN_OPTS(AS_USER), on_done, NULL);
    pier_loop_run(own);
    _exit(fflush(stdout));
}

static const char *output_of_parent(const char *how)
{
    return output_of(WORDS(own_program, how), (pier_spawn_opts){0}).data;
}

TEST(a_child_has_only_the_new_ids_and_the_parent_is_unchanged)
{
    NEEDS_ROOT();
    assert_int_equal(setgroups(1, &(gid_t){OTHER_GROUP}), 0);
    int dumpable = prctl(PR_GET_DUMPABLE);
    assert_string_equal(output_of(SHOW_IDS, (pier_spawn_opts){AS_USER}).data, unprivileged);
    assert_int_equal(prctl(PR_GET_DUMPABLE), dumpable);
    assert_int_equal(geteuid(), 0);
    assert_int_equal(getgroups(0, NULL), 1);
}

TEST(zero_is_an_id)
{
    NEEDS_ROOT();
    assert_int_equal(setgroups(1, &(gid_t){OTHER_GROUP}), 0);
    assert_int_equal(setegid(GROUP), 0);
    pier_bytes ids = output_of(SHOW_IDS, (pier_spawn_opts){.flags = PIER_SPAWN_USER});
    assert_int_equal(setegid(0), 0);
    assert_non_null(strstr(ids.data, "Uid:\t0\t0\t0\t0\nGid:\t0\t0\t0\t0\nGroups:\t \n"));
}

TEST(the_program_never_runs_if_anything_cannot_be_dropped)
{
    const char *denied = pier_status_name(PIER_DENIED);
    if (geteuid() != 0) {
        assert_status(try_spawn(SHOW_IDS, SPAWN_OPTS(.flags = PIER_SPAWN_USER)), PIER_DENIED);
        return;
    }
    assert_string_equal(output_of_parent("without-setuid"), denied);
    assert_string_equal(output_of_parent("without-setgid"), denied);
    assert_string_equal(output_of_parent("as-the-user-with-a-group"), denied);
}

TEST(no_privilege_is_needed_if_nothing_changes)
{
    NEEDS_ROOT();
    assert_string_equal(output_of_parent("as-the-user"), unprivileged);
}

TEST(capabilities_that_would_survive_the_change_are_dropped)
{
    NEEDS_ROOT();
    assert_string_equal(output_of_parent("with-ambient-capability"), unprivileged);
}

static void make_script(const char *directory, mode_t directory_mode, mode_t mode)
{
    char name[64];
    char text[64];
    snprintf(name, sizeof name, "%s/tool", directory);
    snprintf(text, sizeof text, "#!/bin/sh\nprintf %s", directory);
    assert_int_equal(mkdir(path_of(directory), 0), 0);
    make_file(name, text, strlen(text));
    assert_int_equal(chmod(path_of(name), mode) | chmod(path_of(directory), directory_mode), 0);
}

static pier_status try_in(const char *directory, const char *program, const char *path)
{
    pier_spawn_opts opts = {sizeof opts, AS_USER, .directory = path_of(directory),
                            .environment = WORDS(path)};
    opts.flags |= PIER_SPAWN_CHILD_PATH;
    return try_spawn(WORDS(program), &opts);
}

TEST(the_directory_and_the_program_are_checked_as_the_new_user)
{
    NEEDS_ROOT();
    assert_int_equal(chmod(path_of(""), 0755), 0);
    make_script("hidden", 0700, 0755);
    make_script("private", 0755, 0700);
    make_script("public", 0755, 0755);
    assert_status(try_in("hidden", "true", "PATH"), PIER_DENIED);
    assert_status(try_in("missing", "true", "PATH"), PIER_NOT_FOUND);
    assert_status(try_in("public/tool", "true", "PATH"), PIER_NOT_DIRECTORY);
    assert_status(try_in("", "hidden/tool", "PATH"), PIER_DENIED);
    assert_status(try_in("", "tool", "PATH=private:missing"), PIER_DENIED);
    assert_status(try_in("", "tool", "PATH=hidden:missing"), PIER_NO_PROGRAM);
    assert_status(try_in("", "./public", "PATH"), PIER_NO_PROGRAM);
    assert_status(try_in("", "", "PATH"), PIER_NO_PROGRAM);

    pier_spawn_opts opts = {AS_USER, .directory = path_of(""),
                            .environment = WORDS("PATH=hidden:private:public")};
    opts.flags |= PIER_SPAWN_CHILD_PATH;
    assert_string_equal(output_of(WORDS("tool"), opts).data, "public");
}

TEST(the_new_user_can_reopen_its_pipes_and_its_terminal)
{
    NEEDS_ROOT();
    const char *const *reopen = WORDS("sh", "-c", "printf own >/dev/stdout");
    pier_spawn_opts opts = {sizeof opts, AS_USER};
    assert_string_equal(output_of(reopen, opts).data, "own");
    opts.flags |= PIER_SPAWN_TERMINAL;
    assert_string_equal(read_all(start_child(reopen, &opts).output).data, "own");
}

TEST(a_child_that_is_forked_inherits_no_other_descriptor)
{
    int stray = dup(STDERR_FILENO);
    pier_bytes count = output_of(WORDS(child_program, "holdings"),
                                 (pier_spawn_opts){.flags = PIER_SPAWN_KILL_WITH_PARENT});
    close(stray);
    assert_string_equal(count.data, "0");
}

int main(int count, char **arguments)
{
    if (count == 2)
        act_as_parent(arguments[1]);
    find_programs(arguments[0]);
    const struct CMUnitTest tests[] = {
        CASE(a_child_has_only_the_new_ids_and_the_parent_is_unchanged),
        CASE(zero_is_an_id),
        CASE(the_program_never_runs_if_anything_cannot_be_dropped),
        CASE(no_privilege_is_needed_if_nothing_changes),
        CASE(capabilities_that_would_survive_the_change_are_dropped),
        CASE(the_directory_and_the_program_are_checked_as_the_new_user),
        CASE(the_new_user_can_reopen_its_pipes_and_its_terminal),
        CASE(a_child_that_is_forked_inherits_no_other_descriptor),
    };
    return cmocka_run_group_tests_name("child_user", tests, NULL, NULL);
}
