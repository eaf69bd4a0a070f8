/* What the tests of copies and replacements need from the OS. A function that returns bool or a
 * pointer says whether this platform, this file system and this user could do it. */
#ifndef TEST_ATTRIBUTES_H
#define TEST_ATTRIBUTES_H

#include "files.h"

/* The plain user has these two groups. The stranger's ids are not among them. */
enum { PLAIN_USER = 4001, PLAIN_GROUP = 4001, SHARED_GROUP = 4002, OTHER_USER = 4003 };

/* A test that is its own user again before its directory is removed. */
int attributes_tear_down(void **state);
#define USERS_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, attributes_tear_down)

/* A privileged process becomes the plain user, or itself again. Any other stays as it is. */
void os_act_as_plain_user(bool is_plain);

bool os_set_attribute(const char *path, const char *name, const void *value, size_t size);

/* The entries are written as in "u::6 u:4003:6 g::0 m::6 o::0". */
bool os_set_acl(const char *path, const char *entries);
bool os_set_default_acl(const char *directory, const char *entries);

/* The flag that keeps a file out of backups, and the one that lets a file or a directory only grow.
 * The second lasts until the test ends. */
bool os_set_no_dump(const char *path);
bool os_set_append_only(const char *path);

/* The type, mode, owner, group, count of names, flags, and each extended attribute and ACL. */
const char *os_metadata_of(const char *path);

/* The bytes that a file takes on its disk, or 0 if that is not known. */
uint64_t os_disk_usage(const char *path);

/* A device that takes any bytes. A privileged user gets a new one at `path`. */
const char *os_sink(const char *path);
const char *os_endless_device(void);

/* The `index`th of the kernel's files that misstate their size. Each is one short line. */
const char *os_kernel_file(size_t index);

/* A path that stands for a descriptor on the file, which stays open until the test ends. */
const char *os_descriptor_path(const char *path);

/* These make a new loop, whose threads see the mount. Other processes never do. */
bool os_bind_file(const char *file, const char *path);
bool os_mount_small_disk(const char *directory); /* of 1 MiB */
bool os_mount_plain_disk(const char *directory); /* without extended attributes */

/* The path of GNU's cp. */
const char *os_cp(void);

#endif
