/* Compares pier_fs_copy() with GNU cp. Each gets a directory with the same generated files, and the
 * results must be the same. PIER_CP_SCENES sets how many directories are tried. */
#include "attributes.h"

#include <stdlib.h>

typedef enum kind { PLAIN, EMPTY, SPARSE, LINKED, SYMLINKED, DANGLING, MISSING, KINDS } kind;
typedef enum alias { SEPARATE, SAME_PATH, HARD_LINK, SYMBOLIC_LINK } alias;

typedef struct node {
    kind kind;
    uint32_t mode, owner, group;
    const char *acl;
    bool has_attribute;
} node;

typedef struct scene {
    node source, target, directory;
    alias alias; /* how the target refers to the same file as the source */
} scene;

static size_t below(uint64_t *seed, size_t limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(*seed >> 33) % limit;
}

#define ANY_OF(seed, array) (array)[below(seed, COUNT_OF(array))]

static node any_node(uint64_t *seed, uint32_t mode)
{
    static const kind kinds[] = {PLAIN, PLAIN, PLAIN, PLAIN, EMPTY, SPARSE, LINKED, SYMLINKED};
    static const uint32_t owners[] = {PLAIN_USER, PLAIN_USER, OTHER_USER, 0};
    static const uint32_t groups[] = {PLAIN_GROUP, SHARED_GROUP, OTHER_USER};
    static const char *const acls[] = {NULL, NULL, NULL, "u::6 u:4001:6 g::0 m::6 o::0",
                                       "u::7 u:4003:7 g::4 g:4002:6 m::7 o::4"};
    node made = {ANY_OF(seed, kinds), mode};
    made.owner = ANY_OF(seed, owners);
    made.group = ANY_OF(seed, groups);
    made.acl = ANY_OF(seed, acls);
    made.has_attribute = below(seed, 2);
    return made;
}

static scene scene_of(uint64_t seed)
{
    static const uint32_t sources[] = {0644, 0644, 0666, 0755, 0777, 0444, 0640, 0604, 06755, 0200};
    static const uint32_t targets[] = {0644, 0666, 0666, 0664, 0660,  0600, 0622,
                                       0222, 0444, 0,    0777, 06777, 02666};
    static const uint32_t directories[] = {0777, 0777, 0755, 01777, 02777, 0555, 0333, 0770, 0666};
    below(&seed, 1);
    scene made = {.source = any_node(&seed, ANY_OF(&seed, sources))};
    made.target = any_node(&seed, ANY_OF(&seed, targets));
    made.directory = any_node(&seed, ANY_OF(&seed, directories));
    if (below(&seed, 20) == 0)
        made.source.kind = below(&seed, 2) ? MISSING : DANGLING;
    if (below(&seed, 4) == 0)
        made.target.kind = below(&seed, 5) ? MISSING : DANGLING;
    if (below(&seed, 12) == 0 && made.source.kind < SYMLINKED)
        made.alias = (alias)(1 + below(&seed, 3));
    return made;
}

/* Owners, ACLs and attributes are skipped where they cannot be set. */
static void set_rights(const char *name, const node *wanted)
{
    await(pier_fs_chown(loop, path_of(name), wanted->owner, wanted->group, 0, RECORD));
    set_mode(name, wanted->mode);
}

/* The file's second name, or the link's target, is `name` followed by "2". */
static void make_node(const char *name, const node *wanted, const char *text)
{
    const char *second = text_of(name, "2");
    if (wanted->kind == SYMLINKED || wanted->kind == DANGLING) {
        assert_true(make_symlink(strrchr(second, '/') + 1, name));
        name = second;
    }
    if (wanted->kind == MISSING || wanted->kind == DANGLING)
        return;
    pier_file *file = open_file(name, PIER_FILE_WRITE | PIER_FILE_CREATE);
    if (wanted->kind != EMPTY)
        await_ok(pier_file_write(file, text, strlen(text), wanted->kind == SPARSE ? 64 * KIB : 0,
                                 RECORD));
    close_file(file);
    if (wanted->kind == LINKED)
        add_name(name, second);
    if (wanted->has_attribute)
        os_set_attribute(path_of(name), "user.label", text, strlen(text));
    set_rights(name, wanted);
    if (wanted->acl)
        os_set_acl(path_of(name), wanted->acl);
}

/* Returns the target's path. */
static const char *set_scene(const char *top, const scene *wanted)
{
    const char *directory = text_of(top, "/in");
    const char *source = text_of(top, "/source");
    const char *target = text_of(top, "/in/target");
    make_directory(directory);
    set_mode(top, 0755);
    make_node(source, &wanted->source, "new");
    if (wanted->alias == SEPARATE)
        make_node(target, &wanted->target, "old and longer");
    else if (wanted->alias == HARD_LINK)
        add_name(source, target);
    else if (wanted->alias == SYMBOLIC_LINK)
        assert_true(make_symlink("../source", target));
    if (wanted->directory.acl)
        os_set_default_acl(path_of(directory), wanted->directory.acl);
    set_rights(directory, &wanted->directory);
    return path_of(wanted->alias == SAME_PATH ? source : target);
}

static const char *describe_file(const char *name, bool was_written_by_root)
{
    uint32_t type = type_of(name);
    if (type != PIER_TYPE_FILE)
        return type ? os_metadata_of(path_of(name)) : "none";
    /* The one intended difference: the OS lets root's cp leave the set-ID bits on new contents. */
    uint32_t mode = stat_of(name)->mode;
    if (was_written_by_root)
        set_mode(name, mode &= mode & 010 ? 01777 : 03777);
    const char *text = os_metadata_of(path_of(name));
    set_mode(name, mode | 0400);
    const pier_result *loaded = await_ok(pier_file_load(loop, path_of(name), MIB, NULL, RECORD));
    set_mode(name, mode);
    size_t hash = (size_t)loaded->bytes;
    for (size_t i = 0; i < loaded->bytes; i++)
        hash = hash * 31 + ((const uint8_t *)loaded->data)[i];
    return numbered(text_of(text, " contents "), hash);
}

static const char *describe_scene(const char *top, bool has_succeeded, bool was_written_by_root)
{
    set_mode(text_of(top, "/in"), 0700);
    const char *text =
        text_of(has_succeeded ? "copied; " : "failed; ", names_in(text_of(top, "/in")));
    const char *const names[] = {"/in/target", "/in/target2", "/source", "/source2"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        text = text_of(text_of(text, "; "),
                       describe_file(text_of(top, names[i]), was_written_by_root && i < 2));
    return text;
}

/* Runs cp without a umask, because none applies to pier's copy. With -p the shell keeps the
 * effective user. */
static bool run_cp(const char *from, const char *to)
{
    const pier_spawn_opts *quiet = PIER_OPTS(pier_spawn_opts, .errors.to = PIER_TO_NOTHING);
    const char *argv[] = {"/bin/sh", "-pc", "umask 0 && exec \"$@\"", "sh", os_cp(), from,
                          to,        NULL};
    pier_process *cp = await_ok(pier_spawn(loop, argv, quiet, RECORD))->process;
    bool has_succeeded = await_ok(pier_process_wait(cp, RECORD))->exit_code == 0;
    pier_process_close(cp, NULL, NULL);
    return has_succeeded;
}

static bool compare_in_scene(size_t number, bool is_plain)
{
    scene wanted = scene_of(number);
    const char *ours = numbered("pier", number);
    const char *theirs = numbered("cp", number);
    const char *our_target = set_scene(ours, &wanted);
    const char *their_target = set_scene(theirs, &wanted);
    os_act_as_plain_user(is_plain);
    pier_op copy = pier_fs_copy(loop, path_of(text_of(ours, "/source")), our_target, 0, RECORD);
    bool cp_has_copied = run_cp(path_of(text_of(theirs, "/source")), their_target);
    bool has_copied = await(copy)->status == PIER_OK;
    os_act_as_plain_user(false);
    const char *label = text_of(numbered("scene ", number), ": ");
    assert_string_equal(
        text_of(label, describe_scene(ours, has_copied, false)),
        text_of(label, describe_scene(theirs, cp_has_copied, cp_has_copied && !is_plain)));
    return has_copied;
}

static void compare_with_cp(bool is_plain, size_t count)
{
    SKIP_UNLESS(os_cp(), "this platform has no GNU cp");
    const char *chosen = getenv("PIER_CP_SCENES");
    count = chosen ? strtoul(chosen, NULL, 10) : count;
    set_mode("", 0755);
    size_t copied = 0;
    for (size_t number = 0; number < count; number++) {
        copied += compare_in_scene(number, is_plain);
        forget_outcomes();
    }
    assert_in_range(copied, count / 8, count - count / 16);
}

TEST(a_plain_users_copy_does_what_cp_does)
{
    SKIP_UNLESS(!os_is_privileged() ||
                    await(pier_fs_chown(loop, path_of(""), PLAIN_USER, 0, 0, RECORD))->status ==
                        PIER_OK,
                "there is no plain user");
    compare_with_cp(true, 200);
}

TEST(a_privileged_users_copy_does_what_cp_does)
{
    SKIP_UNLESS(os_is_privileged(), "this user is not privileged");
    compare_with_cp(false, 80);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        USERS_CASE(a_plain_users_copy_does_what_cp_does),
        USERS_CASE(a_privileged_users_copy_does_what_cp_does),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
